package redact

import "strings"

// passwordOptions says which programs take a password after which option.
var passwordOptions = [...]struct {
	option   string
	programs []string
	attached bool // as in -pSECRET; after a space comes something else
}{
	{"-p", []string{"mysql ", "mysqldump ", "mysqladmin ", "mariadb ", "7z ", "7za ", "rar "}, true},
	{"-p", []string{"docker login ", "podman login ", "registry login ", "az login ", "oc login ", "cf login "}, false},
	{"-p", []string{"mongosh ", "mongo ", "mongodump ", "mongorestore ", "cqlsh ", "twine "}, false},
	//nolint:misspell // Mosquitto is a program
	{"-P", []string{"sqlcmd ", "bcp ", "zip ", "mosquitto_pub ", "mosquitto_sub ", "ipmitool "}, false},
	{"-w", []string{"ldapsearch ", "ldapadd ", "ldapmodify ", "ldapdelete ", "ldapwhoami ", "add-generic-password "}, false},
	{"-a", []string{"redis-cli ", "valkey-cli "}, false},
}

var commandLabel = label{"PASSWORD", "password", certain}

// commandPassword finds the passwords in `curl -u name:…`, `mysql -p…` and their like, from the option.
func (s *scanner) commandPassword(start, end int) int {
	option, line := s.text[start:end], s.line(start)
	if s.isContinued(start - len(line)) {
		line = s.before(start)
	}
	line = line[strings.LastIndexAny(line, "|;&")+1:]
	namesUser := strings.HasSuffix(option, "-user") || option == "-U" || option[1] != '-' && s.at(end-1) == 'u'
	switch {
	case option == "-p" && s.follows(start, "sshpass "):
		return s.value(commandLabel, s.skip(end, " "), inSetting)
	case (option == "-b" || option == "--cookie") && strings.Contains(line, "curl"):
		return s.cookies(end)
	case namesUser && containsAny(line, "curl", "smbclient "):
		return s.afterUser(s.skip(end, " \"'="))
	}
	for _, o := range passwordOptions {
		switch {
		case !strings.HasPrefix(option, o.option) || !containsAny(line, o.programs...):
		case o.attached && s.at(end) != '=':
			return s.value(commandLabel, start+len(o.option), inSetting)
		case option == o.option:
			return s.value(commandLabel, s.skip(end, " "), inSetting)
		}
	}
	return 0
}

// isContinued reports whether a backslash ends the line before the one at start.
// In a JSON string it has merged with the line break, which is then longer than that of its depth.
func (s *scanner) isContinued(start int) bool {
	return s.follows(start, "\\\n") || start > 0 && s.original(start)-s.original(start-1) > 1+1<<s.depth(start-1)/2
}

// afterUser finds the password in name:password and in Samba's name%password.
func (s *scanner) afterUser(start int) int {
	_, value := s.match(start, `^(?:[\w.+-]*(?:@[\w.+%-]*)?:|[\w.+-]+%)`)
	if value == 0 {
		return 0
	}
	if s.in(value, " \"'") { // some services take a key as the name, and no password
		return s.value(label{"user", "token", possible}, start, inSetting)
	}
	return s.value(commandLabel, value, inSetting)
}

// pipedPassword finds what echo gives to a program that reads a password from its input.
func (s *scanner) pipedPassword(end int) int {
	const echoed, reader = `^(?: -n)? +([^\s|]+) *\|`, `[\w.+%/ \t-]*?`
	const options = `(?:--password-stdin|sudo -S|passwd --stdin|--with-token)`
	if value, found := s.match(end, echoed+reader+`chpasswd`); found > 0 {
		return s.afterUser(s.skip(value, `"'`))
	}
	if value, found := s.match(end, echoed+reader+options); found > 0 {
		return s.value(commandLabel, value, inSetting)
	}
	return 0
}
