package paths

import (
	"testing"
)

func TestLinkTarget(t *testing.T) {
	const volume = `\\?\Volume{26a21bda-a627-11d7-9931-806e6f6e6963}`
	for target, want := range map[string]string{
		`x\..\..\b`: `..\b`, `\b`: `C:\b`, `D:\b\.`: `D:\b`,
		volume + `\`: volume + `\`, volume + `\a\..\..\UNC\host`: volume + `\UNC\host`,
		// Refused from the text alone, so that no host is contacted.
		`\\host\share\b`: "", `//host/share`: "", `\\?\UNC\host\share`: "", `\\.\pipe\p`: "", `D:b`: "", `\\?\Volume{x}\`: "",
	} {
		if got, err := linkTarget(`C:\a`, target); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v; want %q", target, got, err, want)
		}
	}
}
