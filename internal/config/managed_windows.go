package config

import (
	"fmt"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// managedPath asks the system, since any process can set %ProgramData%.
func managedPath() (string, error) {
	dir, err := windows.KnownFolderPath(windows.FOLDERID_ProgramData, 0)
	if err != nil {
		return "", fmt.Errorf("cannot find the ProgramData folder: %w", err)
	}
	return filepath.Join(dir, "dcode", "managed_config.toml"), nil
}
