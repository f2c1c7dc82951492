package policy

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
)

// Everyone stands for a group that holds each person whom the provider signs in.
const Everyone = "*"

// OIDC names the provider that signs people in to `trilock serve`, and says what their groups may do.
type OIDC struct {
	Issuer          string      `yaml:"issuer" doc:"The provider's issuer, such as https://login.example.com."`
	URL             string      `yaml:"url" doc:"Where people reach trilock serve, such as https://guard.example.com."`
	ClientID        string      `yaml:"client_id" doc:"The console's client id at the provider. Left out, only the MCP gateway takes sign-ins."`
	ClientSecretEnv string      `yaml:"client_secret_env" doc:"The environment variable that holds the console's client secret, if it has one."`
	Scopes          []string    `yaml:"scopes" doc:"What the console asks for beside openid; email and profile if left out."`
	Audience        string      `yaml:"audience" doc:"The audience of access tokens, for a provider that can't make it an MCP server's address."`
	TokenScopes     []string    `yaml:"token_scopes" doc:"Scopes that an access token must have. MCP clients are told to ask for them."`
	UserClaim       string      `yaml:"user_claim" doc:"The claim that becomes user.id; sub if left out."`
	GroupsClaim     string      `yaml:"groups_claim" doc:"The claim that lists a person's groups, such as realm_access.roles; groups if left out."`
	Attributes      []string    `yaml:"attributes" doc:"Other claims that rules may read, as user.NAME."`
	Roles           []GroupRole `yaml:"roles" doc:"The role of each group at the MCP gateway. The first that fits applies, and a person with none is refused."`
	Approvers       []string    `yaml:"approvers" doc:"Groups that may use the whole console."`
	Auditors        []string    `yaml:"auditors" doc:"Groups that may read the console and change nothing."`
}

// A GroupRole gives a group's members a role.
type GroupRole struct {
	Group string `yaml:"group" doc:"A group at the provider, or * for everyone."`
	Role  string `yaml:"role" doc:"One of the policy's roles."`
	Agent string `yaml:"agent" doc:"The agent whose users they are, for teams, overrides and rules; signed-in if left out."`
}

// Validate reports a missing half.
func (g GroupRole) Validate() error {
	if g.Group == "" || g.Role == "" {
		return errors.New("an entry of oidc.roles needs a group and a role")
	}
	return nil
}

// Validate reports the first field that can't be used.
func (o OIDC) Validate() error {
	if err := cmp.Or(checkSecureURL("oidc.issuer", o.Issuer), checkSecureURL("oidc.url", o.URL)); err != nil {
		return err
	}
	address, _ := url.Parse(o.URL) // it has just been parsed
	switch {
	case address.Path != "" && address.Path != "/" || address.RawQuery != "" || address.Fragment != "":
		return errors.New("oidc.url must have no path, as in https://guard.example.com")
	case o.ClientID == "" && len(o.Approvers)+len(o.Auditors) > 0:
		return errors.New("oidc.approvers and oidc.auditors sign in to the console, which needs oidc.client_id")
	case slices.Contains(o.Attributes, "id") || slices.Contains(o.Attributes, "groups"):
		return errors.New("oidc.attributes can't name id or groups, which come from user_claim and groups_claim")
	}
	return checkVariable("oidc.client_secret_env", o.ClientSecretEnv)
}

// RoleOf returns the first entry that fits a member of these groups, or an empty one.
func (o *OIDC) RoleOf(groups []string) GroupRole {
	for _, entry := range o.Roles {
		if inAny(groups, entry.Group) {
			entry.Agent = cmp.Or(entry.Agent, "signed-in")
			return entry
		}
	}
	return GroupRole{}
}

// Approves reports whether a member of these groups may use the whole console.
func (o *OIDC) Approves(groups []string) bool { return inAny(groups, o.Approvers...) }

// Audits reports whether a member of these groups may read the console.
func (o *OIDC) Audits(groups []string) bool { return inAny(groups, o.Auditors...) }

func inAny(groups []string, wanted ...string) bool {
	return slices.ContainsFunc(wanted, func(group string) bool { return group == Everyone || slices.Contains(groups, group) })
}
