//go:build !unix

package settings

import (
	"io/fs"
	"os"
)

func keepOwner(*os.File, fs.FileInfo) {}
