//go:build linux && !android

package securefs

import "testing"

// PretendOldKernel makes opens go as they do before Linux 7.2.
func PretendOldKernel(t *testing.T) {
	was := oldKernel.Swap(true)
	t.Cleanup(func() { oldKernel.Store(was) })
}
