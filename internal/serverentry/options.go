package serverentry

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/beneath/beneath/internal/mcpjson"
)

// Clients spell a server's time limits and its sign-in each in their own way. A definition may use any of them.

// Timeouts are in milliseconds, and 0 where none is given.
type Timeouts struct{ Start, Call int64 }

// leastTimeout tells milliseconds from the seconds that some clients mean by the same key.
const leastTimeout = 1000

// milliseconds returns a number, also one in quotes, and takes its key.
func (s *Server) milliseconds(key string, unit, least float64) int64 {
	const most = 1 << 31 // what a timer of JavaScript holds
	n, err := strconv.ParseFloat(fmt.Sprint(s.Fields[key]), 64)
	if n *= unit; err != nil || !(n >= least && n < most) {
		return 0
	}
	s.Take(key)
	return int64(n)
}

// CallTimeout is for a client that limits only the calls of tools.
func (s *Server) CallTimeout() int64 {
	return cmp.Or(s.milliseconds("tool_timeout_sec", 1000, 1), s.milliseconds("timeout", 1, leastTimeout))
}

// Timeouts is for a client that limits the start too.
func (s *Server) Timeouts() Timeouts {
	start := cmp.Or(s.milliseconds("startup_timeout_sec", 1000, 1), s.milliseconds("startup_timeout_ms", 1, 1), s.milliseconds("timeout", 1, leastTimeout))
	return Timeouts{start, s.CallTimeout()}
}

// SetTimeout is for a client with one limit for both. A limit on the start alone must not cut its calls short.
func (s *Server) SetTimeout(entry Table, usual int64) {
	if t := s.Timeouts(); t != (Timeouts{}) {
		entry["timeout"] = max(t.Start, cmp.Or(t.Call, usual))
	}
}

// An OAuthKey is one setting of a sign-in.
type OAuthKey string

// The settings that several clients have.
const (
	ClientID     OAuthKey = "clientid"
	ClientSecret OAuthKey = "clientsecret"
	Scopes       OAuthKey = "scopes"
	CallbackPort OAuthKey = "callbackport"
	RedirectURI  OAuthKey = "redirecturi"
	Resource     OAuthKey = "resource"
)

// An OAuth hands a definition's settings to one client.
type OAuth struct {
	server *Server
	spell  Speller
	given  map[OAuthKey]oauthValue
}

type oauthValue struct {
	key   string // as written
	value any
}

// OAuthFor returns the settings of a remote server. Call [OAuth.Done] once the client has taken its own.
func (s *Server) OAuthFor(spell Speller) *OAuth {
	o := &OAuth{s, spell, map[OAuthKey]oauthValue{}}
	if s.Transport == mcpjson.Stdio {
		return o
	}
	s.Take("auth") // each client signs in when a server asks it to
	for key, as := range map[string]OAuthKey{"scopes": Scopes, "oauth_resource": Resource, "oauthClientId": ClientID, "oauthScopes": Scopes} {
		if s.Fields[key] != nil && (o.given[as].key == "" || key < o.given[as].key) {
			o.given[as] = oauthValue{key, s.Fields[key]}
		}
	}
	table, isTable := s.Fields["oauth"].(map[string]any)
	if isTable {
		s.Take("oauth")
	}
	aliases := map[OAuthKey]OAuthKey{"scope": Scopes, "callbackurl": RedirectURI}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		as := OAuthKey(strings.ToLower(strings.ReplaceAll(key, "_", "")))
		as = cmp.Or(aliases[as], as)
		if earlier := o.given[as].key; strings.HasPrefix(earlier, "oauth.") {
			s.Dropped = append(s.Dropped, earlier)
		}
		if as != "enabled" || table[key] != true {
			o.given[as] = oauthValue{"oauth." + key, table[key]}
		}
	}
	return o
}

func (o *OAuth) take(key OAuthKey) {
	o.server.Take(o.given[key].key)
	delete(o.given, key)
}

// word leaves a reference to the client, since beneath expands none here.
func (o *OAuth) word(value any) (Word, bool) {
	written, isText := value.(string)
	word, err := o.spell(mcpjson.Parts(written))
	return word, isText && err == nil
}

// Text sets the client's name for a setting, if that is given and the client can read it.
func (o *OAuth) Text(to Table, name string, key OAuthKey) {
	if word, ok := o.word(o.given[key].value); ok {
		to[name] = word
		o.take(key)
	}
}

// Own is Text for settings that only this client has, under these very names.
func (o *OAuth) Own(to Table, names string) {
	for name := range strings.FieldsSeq(names) {
		o.Text(to, name, OAuthKey(strings.ToLower(strings.ReplaceAll(name, "_", ""))))
	}
}

// Port returns the port of the callback, or 0.
func (o *OAuth) Port() uint64 {
	port, err := strconv.ParseUint(fmt.Sprint(o.given[CallbackPort].value), 10, 16)
	if err != nil {
		return 0
	}
	o.take(CallbackPort)
	return port
}

// SetPort is Text for that port.
func (o *OAuth) SetPort(to Table, name string) {
	if port := o.Port(); port != 0 {
		to[name] = port
	}
}

func (o *OAuth) scopes() (all []string) {
	items, isList := o.given[Scopes].value.([]any)
	if !isList {
		items = []any{o.given[Scopes].value}
	}
	for _, item := range items {
		written, isText := item.(string)
		if _, ok := o.word(written); !ok || !isText {
			return nil
		}
		all = append(all, strings.Fields(written)...)
	}
	o.take(Scopes)
	return all
}

// ScopeList is Text for the scopes, as a list.
func (o *OAuth) ScopeList(to Table, name string) {
	var words []Word
	for _, scope := range o.scopes() {
		word, _ := o.word(scope) // as before
		words = append(words, word)
	}
	Set(to, name, words)
}

// ScopeText is Text for the scopes, with blanks between.
func (o *OAuth) ScopeText(to Table, name string) {
	if all := o.scopes(); len(all) > 0 {
		to[name], _ = o.word(strings.Join(all, " ")) // as before
	}
}

// Done gives the entry its table of them, and records what the client has not taken.
func (o *OAuth) Done(entry, settings Table) {
	if len(settings) > 0 {
		entry["oauth"] = settings
	}
	for _, key := range slices.Sorted(maps.Keys(o.given)) {
		if written := o.given[key].key; strings.HasPrefix(written, "oauth.") {
			o.server.Dropped = append(o.server.Dropped, written)
		}
	}
}
