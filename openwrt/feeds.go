package openwrt

import (
	"path"
	"strings"
)

// A Feed is one file of package sources.
type Feed struct {
	Name, Filename string
	// URL is the file's first source.
	URL string
}

// FeedPath returns the file of a feed.
func (m PackageManager) FeedPath(name string) string {
	return m.pick("/etc/apk/repositories.d/"+name+".list", "/etc/opkg/"+name+".conf")
}

// Feeds returns the feeds by name.
func (m PackageManager) Feeds() ([]Feed, error) {
	dir, extension := path.Split(m.FeedPath(""))
	files, err := m.root.List(dir)
	if err != nil {
		return nil, err
	}
	var feeds []Feed
	for _, filename := range files {
		name, ok := strings.CutSuffix(filename, extension)
		if !ok || strings.HasPrefix(filename, ".") {
			continue
		}
		text, err := m.root.ReadText(dir + filename)
		if err != nil {
			return nil, err
		}
		feeds = append(feeds, Feed{name, filename, firstSource(text)})
	}
	return feeds, nil
}

// firstSource skips the words before a URL: opkg's "src/gz NAME", and apk's type and tag.
func firstSource(text string) string {
	for line := range strings.Lines(text) {
		for i, word := range strings.Fields(line) {
			if strings.HasPrefix(word, "#") {
				break
			}
			if strings.Contains(word, "://") || i == 0 && word[0] == '/' {
				return word
			}
		}
	}
	return ""
}

// FeedHint returns a likely reason why a feed cannot be fetched, or "". Such a URL cannot be refused, as it is right
// for a feed in Alpine's layout.
func (m PackageManager) FeedHint(url string) string {
	if m.opkg || strings.HasSuffix(url, ".adb") || strings.HasSuffix(url, ".tar.gz") {
		return ""
	}
	return "apk looks for ARCH/APKINDEX.tar.gz under this URL; that of an OpenWrt feed must end in /packages.adb"
}

// WriteFeed stores a feed. Its name and URL must be free of white space.
func (m PackageManager) WriteFeed(name, url string) error {
	if err := m.root.MkdirAll(path.Dir(m.FeedPath(name)), 0o755); err != nil {
		return err
	}
	return m.root.WriteFile(m.FeedPath(name), NewFile([]byte(m.pick("", "src/gz "+name+" ")+url+"\n"), 0o644))
}
