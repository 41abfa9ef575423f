package canon

import "testing"

func TestLinkTarget(t *testing.T) {
	for target, want := range map[string]string{
		`..\b`: `C:\b`, `\b`: `C:\b`, `D:\b\.`: `D:\b`,
		// Refused from the text alone, so that no host is contacted.
		`\\host\share\b`: "", `//host/share`: "", `\\?\UNC\host\share`: "", `\\.\pipe\p`: "", `D:b`: "",
	} {
		if got, err := linkTarget(`C:\a`, target); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v; want %q", target, got, err, want)
		}
	}
}
