//go:build !windows

package config

import "runtime"

func managedPath() (string, error) {
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support/dcode/managed_config.toml", nil
	}
	return "/etc/dcode/managed_config.toml", nil
}
