package spill

import (
	"fmt"
	"os"
)

// A tempFile is created by its first write.
type tempFile struct{ *os.File }

func (f *tempFile) writeAt(data []byte, offset int64) (err error) {
	if f.File == nil {
		f.File, err = os.CreateTemp("", "keyplace")
		if err == nil {
			_ = os.Remove(f.Name()) // so that a kill leaves nothing; Windows has to wait for close
		}
	}
	if err == nil {
		_, err = f.WriteAt(data, offset)
	}
	if err != nil {
		return fmt.Errorf("using temporary disk space, which TMPDIR chooses: %w", err)
	}
	return nil
}

func (f *tempFile) readAt(data []byte, offset int64) (err error) {
	if len(data) > 0 {
		_, err = f.ReadAt(data, offset)
	}
	return err
}

func (f *tempFile) close() {
	if f.File != nil {
		_ = f.Close()
		_ = os.Remove(f.Name())
	}
}
