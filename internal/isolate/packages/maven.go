package packages

import (
	"encoding/xml"
	"io"
	"os"
	"strings"
)

// mavenSettings is the part of settings.xml that says where artifacts come from.
type mavenSettings struct {
	XMLName  xml.Name       `xml:"settings"`
	Mirrors  []mavenSource  `xml:"mirrors>mirror"`
	Profiles []mavenProfile `xml:"profiles>profile"`
	Active   []string       `xml:"activeProfiles>activeProfile"`
	Proxies  []mavenProxy   `xml:"proxies>proxy"`
}

type mavenProfile struct {
	ID           string        `xml:"id"`
	ByDefault    string        `xml:"activation>activeByDefault,omitempty"`
	Repositories []mavenSource `xml:"repositories>repository"`
	Plugins      []mavenSource `xml:"pluginRepositories>pluginRepository"`
}

type mavenSource struct {
	ID       string `xml:"id"`
	URL      string `xml:"url"`
	MirrorOf string `xml:"mirrorOf,omitempty"`
	Blocked  bool   `xml:"blocked,omitempty"`
}

type mavenProxy struct {
	ID       string `xml:"id"`
	Protocol string `xml:"protocol"`
	Host     string `xml:"host"`
	Port     string `xml:"port"`
	Except   string `xml:"nonProxyHosts"`
}

func (s *Settings) readMaven() {
	text := s.read(s.user.Home, ".m2/settings.xml")
	if text == "" && s.user.Proxy == nil {
		return
	}
	settings := s.keepMaven(text)
	if proxy := s.user.Proxy; proxy != nil {
		// Maven ignores HTTP_PROXY.
		for _, protocol := range []string{"http", "https"} {
			settings.Proxies = append(settings.Proxies,
				mavenProxy{protocol, protocol, proxy.Hostname(), proxy.Port(), "localhost|127.0.0.1"})
		}
		if installed := os.Getenv("MAVEN_HOME"); installed != "" && s.user.OwnEnvironment {
			s.keepMaven(s.read(installed, "conf/settings.xml")) // the command sees this one itself
		}
	}
	kept, _ := xml.Marshal(settings)
	s.give(".m2/settings.xml", string(kept))
}

func (s *Settings) keepMaven(text string) (settings mavenSettings) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, in io.Reader) (io.Reader, error) { return in, nil } // what is kept is ASCII
	// Maven refuses a broken file outside the sandbox too.
	_ = decoder.Decode(&settings)
	settings.XMLName, settings.Proxies = xml.Name{}, nil
	lists := [][]mavenSource{settings.Mirrors}
	for _, profile := range settings.Profiles {
		lists = append(lists, profile.Repositories, profile.Plugins)
	}
	for _, sources := range lists {
		for i, source := range sources {
			if !source.Blocked {
				sources[i].URL = s.keep(strings.TrimSpace(source.URL))
			}
		}
	}
	return settings
}
