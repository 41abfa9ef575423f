package fstest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// A Step is one entry of a recorded case's layout.
type Step struct{ Type, Path, Target, Content string }

// Cases runs test on each case of a recorded file. With placeholders set,
// $ROOT and $HOME become two new directories, the case's layout is built, and
// the working directory is $ROOT.
func Cases[T any](t *testing.T, file string, placeholders bool, test func(t *testing.T, c T, home string)) {
	data, err := os.ReadFile(file)
	Must(t, err)
	var all struct{ Cases []json.RawMessage }
	Must(t, json.Unmarshal(data, &all))
	if len(all.Cases) == 0 {
		t.Fatalf("%s has no cases", file)
	}
	if placeholders && runtime.GOOS == "windows" {
		t.Skip("the cases were recorded with Unix paths")
	}
	for _, raw := range all.Cases {
		var common struct {
			Name   string
			Layout []Step
		}
		Must(t, json.Unmarshal(raw, &common))
		t.Run(common.Name, func(t *testing.T) {
			var home string
			if placeholders {
				root := Dir(t)
				home = Dir(t)
				raw = []byte(strings.NewReplacer("$ROOT", root, "$HOME", home).Replace(string(raw)))
				Must(t, json.Unmarshal(raw, &common))
				t.Chdir(root)
			}
			for _, step := range common.Layout {
				Must(t, os.MkdirAll(filepath.Dir(step.Path), 0o755))
				switch step.Type {
				case "dir":
					Must(t, os.MkdirAll(step.Path, 0o755))
				case "symlink":
					Must(t, os.Symlink(step.Target, step.Path))
				default:
					Must(t, os.WriteFile(step.Path, []byte(step.Content), 0o644))
				}
			}
			var c T
			Must(t, json.Unmarshal(raw, &c))
			test(t, c, home)
		})
	}
}
