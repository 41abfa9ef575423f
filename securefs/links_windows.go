package securefs

import (
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

const countsLinks = true

func linkCount(f *os.File, _ fs.FileInfo) (uint64, error) {
	var info windows.ByHandleFileInformation
	err := windows.GetFileInformationByHandle(windows.Handle(f.Fd()), &info)
	return uint64(info.NumberOfLinks), err
}
