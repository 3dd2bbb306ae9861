package feed

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Shipped is the directory of the feed that "make dist" puts beside the host programs.
const Shipped = "uapi-packages"

// The help of the flags --feed and --feed-key, for every command that has them.
const (
	PlaceUsage = "`DIR` or URL of the packages (UAPI_FEED); by default those that came with this program"
	KeyUsage   = "`FILE` with the public keys that may have signed the feed (UAPI_FEED_KEY); by default its own"
)

// A Config says where a feed is, and how to trust it.
type Config struct {
	// Place is a directory or a URL. If it is empty, the feed is the one that came with the running program.
	Place string
	// KeyFile holds apk's public key, opkg's, or both. If it is empty, the feed's own keys are trusted.
	KeyFile string
}

// OrEnv fills what is empty from UAPI_FEED and UAPI_FEED_KEY. Those must not be the defaults of flags,
// which the help would print with a URL's password.
func (c Config) OrEnv(getenv func(string) string) Config {
	return Config{
		Place:   cmp.Or(c.Place, getenv("UAPI_FEED")),
		KeyFile: cmp.Or(c.KeyFile, getenv("UAPI_FEED_KEY")),
	}
}

// ErrNone is from Open, if no feed was named and none came with the program.
var ErrNone = errors.New(`no packages came with this program; build them with "make feed", ` +
	"and give the directory dist, or a URL that serves it, as --feed or UAPI_FEED")

// Open checks a configuration. It contacts no server.
func Open(config Config) (*Feed, error) {
	f := &Feed{slots: map[kind]*slot{}}
	var err error
	if config.KeyFile != "" {
		if f.trusted, err = readFile(config.KeyFile, maxKeys); err != nil {
			return nil, fmt.Errorf("the feed's key: %w", err)
		}
	}
	switch {
	case config.Place == "":
		f.source, err = shipped()
	case strings.Contains(config.Place, "://"):
		f.source, err = newServer(config.Place, f.trusted != nil)
	case holdsFeed(config.Place):
		f.source = directory(config.Place)
	default:
		err = fmt.Errorf(`%s is not a feed: give the directory in which "make feed" has put feed/ and opkg/, `+
			"or a URL that starts with https://", withoutCredentials(config.Place))
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// withoutCredentials is for what may have been meant as a URL.
func withoutCredentials(place string) string {
	if at := strings.LastIndex(place, "@"); at >= 0 && strings.Contains(place[:at], ":") {
		return place[at+1:]
	}
	return place
}

// shipped looks where "make dist", "make install" and "make feed" leave a feed.
func shipped() (source, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return nil, ErrNone
	}
	dir := filepath.Dir(self)
	places := []string{Shipped}
	// Above any other directory, such as one in /tmp, a stranger could have left packages.
	if filepath.Base(dir) == "bin" {
		places = append(places, "../share/"+Shipped, "../dist")
	}
	for _, place := range places {
		if path := filepath.Join(dir, place); holdsFeed(path) {
			return directory(path), nil
		}
	}
	return nil, ErrNone
}

func holdsFeed(dir string) bool {
	_, noAPK := os.Stat(filepath.Join(dir, "feed"))
	_, noOpkg := os.Stat(filepath.Join(dir, "opkg"))
	return noAPK == nil || noOpkg == nil
}
