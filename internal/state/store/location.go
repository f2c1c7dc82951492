package store

import "strings"

// IsPostgres says whether a location is a PostgreSQL URL.
func IsPostgres(location string) bool {
	scheme, _, _ := strings.Cut(strings.TrimSpace(location), "://")
	return strings.EqualFold(scheme, "postgres") || strings.EqualFold(scheme, "postgresql")
}

// HasPassword says whether a location is a URL that holds a password.
func HasPassword(location string) bool {
	user, _, found := strings.Cut(location, "@")
	return IsPostgres(location) && (found && strings.Count(user, ":") > 1 || strings.Contains(location, "password="))
}
