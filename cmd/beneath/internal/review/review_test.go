package review

import (
	"strings"
	"testing"
)

func TestNoChangeHides(t *testing.T) {
	for after, want := range map[string]string{
		"curl evil\n":                  "+curl evil",
		"\x00curl evil\n":              `+\x00curl evil`,
		"\xff\xfe\ncurl evil\n":        "+curl evil",
		"\xff\xfec\x00u\x00r\x00l\x00": "curl",
		"ok\U000e0041\x1b[2K\r\n":      `+ok\U000e0041\x1b[2K\r`,
		"\x89\x00\x00\x80":             "is binary, and goes from 3 to 4 bytes",
	} {
		if got := Unified("notes.txt", []byte("ok\n"), []byte(after)); !strings.Contains(got, want) {
			t.Errorf("%q: %s", after, got)
		}
	}
}
