package redact

// urlUser finds the password in an address whose scheme ends at colon. It also passes
// a plain user name, which with the host would look like an e-mail address.
func (s *scanner) urlUser(colon int) int {
	if !s.has(colon, "://") {
		return 0
	}
	start, password, sign := colon+len("://"), 0, 0
	for at := start; at < start+2*maxWord; at++ {
		at = s.run(at, alnum, maxWord)
		if s.marker(at) > at || sign == 0 && s.has(at, "://") {
			return 0
		}
		// People leave ?, # and / unescaped in passwords, but after a port these end the host.
		inPassword := password > 0 && sign == 0 && !only(s.text[password:at], digit)
		inDomain := s.at(at) == '\\' && password == 0 && sign == 0 && s.is(at+1, letter) // as in DOMAIN\user
		if !isVisible(s.at(at)) || s.in(at, "\"`<>\\") && !inDomain || s.in(at, "/?#',;[") && !inPassword {
			break
		}
		if s.at(at) == ':' && password == 0 && sign == 0 {
			password = at + 1
		} else if s.at(at) == '@' {
			sign = at
		}
	}
	if sign == 0 {
		return 0
	}
	if s.classes&Secrets != 0 {
		user := s.text[start:sign]
		if password > 0 {
			user = s.text[start : password-1]
			s.password(password, sign)
		}
		if len(user) >= 20 && only(user, dotted) && looksRandom(user) && !isFiller(user) {
			s.add("token", start, start+len(user))
		}
	}
	return sign + 1
}

// pgpassStart is what a line of .pgpass has before its user: the host, port and database.
const pgpassStart form = `[^\n:\d][^\n:]*:(\*|\d{5}|\d[56]43|[56]43\d):(\*|\d*[A-Za-z_.-][\w.-]*):$`

// databaseLogin finds the password in the forms in which databases take a login, from the word before a colon.
func (s *scanner) databaseLogin(start, colon int) int {
	if s.text[start:colon] == "thin" { // jdbc:oracle:thin:user/password@host
		return s.password(s.match(colon+1, oracleLogin))
	}
	end := s.until(colon+1, `\:(`)
	if s.follows(end, "@tcp") && s.at(end) == '(' { // user:password@tcp(host), for Go's MySQL driver
		return s.password(colon+1, end-len("@tcp"))
	}
	if s.at(start-1) != ':' || s.at(start-2) == ':' {
		return 0
	}
	end = s.until(colon+1, "")
	if end-colon <= 4 || !s.in(end, "\x00\r\n\"") || !pgpassStart.matches(s.line(start)) {
		return 0
	}
	return s.password(colon+1, end)
}

const oracleLogin form = `^[\w.+%-]*/([^\x00- "\\@]+)@`

// password hides what its place shows to be a password, unless it is empty or a placeholder.
func (s *scanner) password(start, end int) int {
	if start >= end || isPlaceholder(s.text[start:end]) {
		return 0
	}
	return s.add("password", start, end)
}
