//go:build !linux

package escape

// Exchange swaps two paths.
func Exchange(a, b string) { exchangeByRenames(a, b) }
