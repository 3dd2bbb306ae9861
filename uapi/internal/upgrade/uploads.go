package upgrade

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/uapi/uapi/internal/upgradewire"
	"github.com/uapi/uapi/uapi/internal/problem"
)

const (
	maxUpload = 32 << 20
	// uploadLife is how long uploads hold RAM after their sender has gone.
	uploadLife = 15 * time.Minute
)

// Receive makes an upload end with data, from an offset on. So a part whose answer was lost can be sent again.
func (s *Store) Receive(name string, offset int64, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(daemons, name) {
		return problem.NotFound.New("only the packages apply-confirm and uapi can be uploaded")
	}
	if err := s.RefuseIfOpen(); err != nil {
		return err
	}
	m, err := s.manager()
	if err != nil {
		return err
	}
	if has := s.sizeOf(m.upload(name)); offset > has {
		return problem.Conflict.New("the upload of %s has only %d bytes; send it again from its start", name, has)
	}
	if offset+int64(len(data)) > maxUpload {
		return problem.TooLarge.New("a package may have at most %d MiB", maxUpload>>20)
	}
	if err := s.root.MkdirAll(uploadDir, 0o700); err != nil {
		return err
	}
	s.expireUploads()
	file, err := os.OpenFile(s.root.Path(m.upload(name)), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err = file.Truncate(offset); err == nil {
		_, err = file.WriteAt(data, offset)
	}
	if err = errors.Join(err, file.Close()); err != nil {
		s.dropUploads() // a full /tmp breaks much else
	}
	return err
}

// expireUploads needs mu.
func (s *Store) expireUploads() {
	if s.expiry != nil {
		s.expiry.Stop()
	}
	s.expiry = time.AfterFunc(uploadLife, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.RefuseIfOpen() == nil {
			s.dropUploads()
		}
	})
}

func (s *Store) dropUploads() { _ = s.root.Remove(uploadDir) } // a reboot removes what is left

func (s *Store) checkUpload(m *manager, p upgradewire.Package) error {
	sum := sha256.New()
	file, err := os.Open(s.root.Path(m.upload(p.Name)))
	if err == nil {
		defer file.Close()
		_, err = io.Copy(sum, file)
	}
	if err != nil || hex.EncodeToString(sum.Sum(nil)) != p.SHA256 {
		return problem.Conflict.New("the upload of %s is missing, or does not have that SHA-256; send it again", p.Name)
	}
	return nil
}

// sizeOf is 0 for what is absent.
func (s *Store) sizeOf(name string) int64 {
	info, err := s.root.Stat(name)
	if err != nil {
		return 0
	}
	return info.Size()
}
