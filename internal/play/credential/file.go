package credential

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/base/shellwords"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
)

// authFile is mcp-fuzzer's format. Its releases spell the mapping of tools in three ways.
type authFile struct {
	Default      string            `json:"default_provider"`
	Providers    map[string]entry  `json:"providers"`
	ToolMapping  map[string]string `json:"tool_mapping"`
	ToolMappings map[string]string `json:"tool_mappings"`
	Mappings     map[string]string `json:"mappings"`
}

type entry struct {
	Type         string            `json:"type"`
	APIKey       string            `json:"api_key"`
	HeaderName   string            `json:"header_name"`
	Prefix       *string           `json:"prefix"`
	Username     string            `json:"username"`
	Password     string            `json:"password"`
	Token        string            `json:"token"`
	TokenType    string            `json:"token_type"`
	Headers      map[string]string `json:"headers"`
	TokenURL     string            `json:"token_url"`
	ClientID     string            `json:"client_id"`
	ClientSecret string            `json:"client_secret"`
	Scope        any               `json:"scope"`
	Resource     string            `json:"resource"`
	Timeout      float64           `json:"timeout"`
}

func readFile(path string, web oauth.Web) (*Set, error) {
	var file authFile
	if err := readAuthFile(path, &file); err != nil {
		return nil, err
	}
	if len(file.Providers) == 0 {
		return nil, fmt.Errorf("%s has no providers; add one, such as {\"type\": \"oauth\", \"token\": \"${TOKEN}\"}",
			path)
	}
	return file.build(path, web)
}

func readEnvironment(web oauth.Web) (*Set, error) {
	get := func(name string) string { return strings.TrimSpace(os.Getenv("MCP_" + name)) }
	file := authFile{Default: get("DEFAULT_AUTH_PROVIDER"), Providers: map[string]entry{}}
	var custom map[string]string
	for name, into := range map[string]*map[string]string{"CUSTOM_HEADERS": &custom,
		"TOOL_AUTH_MAPPING": &file.ToolMapping} {
		if text := get(name); text != "" && json.Unmarshal([]byte(text), into) != nil {
			return nil, fmt.Errorf(`MCP_%s is not a JSON object of strings; write it like {"name": "value"}`, name)
		}
	}
	key := entry{Type: "api_key", APIKey: get("API_KEY"), HeaderName: get("HEADER_NAME")}
	if prefix, set := os.LookupEnv("MCP_PREFIX"); set {
		key.Prefix = &prefix
	}
	add := func(given string, e entry) {
		if given != "" {
			file.Providers[e.Type] = e
		}
	}
	add(key.APIKey, key)
	add(get("USERNAME")+get("PASSWORD"), entry{Type: "basic", Username: get("USERNAME"), Password: get("PASSWORD")})
	add(get("OAUTH_TOKEN"), entry{Type: "oauth", Token: get("OAUTH_TOKEN")})
	add(get("CUSTOM_HEADERS"), entry{Type: "custom", Headers: custom})
	add(get("OAUTH_TOKEN_URL"), entry{Type: "oauth_client_credentials", TokenURL: get("OAUTH_TOKEN_URL"),
		ClientID: get("OAUTH_CLIENT_ID"), ClientSecret: get("OAUTH_CLIENT_SECRET"), Scope: get("OAUTH_SCOPE")})
	if len(file.Providers) == 0 {
		return nil, errors.New("--auth-env found no credentials; export MCP_API_KEY, MCP_OAUTH_TOKEN, " +
			"MCP_USERNAME and MCP_PASSWORD, " +
			"MCP_CUSTOM_HEADERS or MCP_OAUTH_TOKEN_URL")
	}
	return file.build("--auth-env", web)
}

func (f *authFile) build(source string, web oauth.Web) (*Set, error) {
	var problems []error
	providers, names := map[string]*provider{}, slices.Sorted(maps.Keys(f.Providers))
	for _, name := range names {
		p, err := f.Providers[name].provider(web)
		providers[name] = p
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: provider %q: %w", source, name, err))
		}
	}
	find := func(user, name string) *provider {
		if !slices.Contains(names, name) {
			problems = append(problems, fmt.Errorf("%s: %s names the provider %q, which is not defined; use one of %s",
				source, user, name, strings.Join(names, ", ")))
		}
		return providers[name]
	}
	set := &Set{usual: providers["api_key"], byTool: map[string]*provider{}}
	for _, mapping := range []map[string]string{f.Mappings, f.ToolMappings, f.ToolMapping} {
		for _, tool := range slices.Sorted(maps.Keys(mapping)) {
			set.byTool[tool] = find(fmt.Sprintf("the tool %q", tool), mapping[tool])
		}
	}
	switch {
	case f.Default != "":
		set.usual = find("the default", f.Default)
	case len(names) == 1:
		set.usual = providers[names[0]]
	case set.usual == nil && len(set.byTool) == 0:
		problems = append(problems, fmt.Errorf("%s: none of the providers %s would be sent; choose one with "+
			"default_provider or MCP_DEFAULT_AUTH_PROVIDER",
			source, strings.Join(names, ", ")))
	}
	return set, errors.Join(problems...)
}

func (e entry) provider(web oauth.Web) (*provider, error) {
	var problems []string
	// need returns a required value, which may be written ${NAME}.
	need := func(key, value string) string {
		if name, whole := shellwords.WholeVariable(value); whole {
			key, value = "the environment variable "+name, os.Getenv(name)
		}
		value = strings.TrimSpace(value)
		if value == "" {
			problems = append(problems, key+" is not set")
		}
		return value
	}
	hide := func(key, value string) string {
		value = need(key, value)
		web.Secrets.Add(value)
		return value
	}
	p := &provider{fixed: http.Header{}}
	set := func(name, value string) {
		if !protocol.HeaderToken(name) || strings.ContainsAny(value, "\r\n\x00") {
			problems = append(problems, fmt.Sprintf("the header %q has a character that HTTP forbids", name))
		}
		p.fixed.Set(name, strings.TrimSpace(value))
	}
	switch scheme := cmp.Or(e.TokenType, "Bearer"); e.Type {
	case "api_key":
		set(cmp.Or(e.HeaderName, "Authorization"),
			strings.TrimSpace(*cmp.Or(e.Prefix, &scheme))+" "+hide("api_key", e.APIKey))
	case "basic":
		pair := need("username", e.Username) + ":" + hide("password", e.Password)
		set("Authorization", "Basic "+hide("", base64.StdEncoding.EncodeToString([]byte(pair))))
	case "oauth":
		set("Authorization", scheme+" "+hide("token", e.Token))
	case "custom":
		if len(e.Headers) == 0 {
			need("headers", "")
		}
		for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
			set(name, hide("the header "+name, e.Headers[name]))
			web.Secrets.AddHeader(name, p.fixed.Get(name))
		}
	case "oauth_client_credentials":
		web.Timeout = cmp.Or(time.Duration(max(0, e.Timeout)*float64(time.Second)), 10*time.Second)
		p.token = clientCredentials(&oauth.Client{Web: web, ID: need("client_id", e.ClientID),
			Secret: hide("client_secret", e.ClientSecret),
			Scope:  scopeText(e.Scope), Resource: e.Resource}, need("token_url", e.TokenURL), scheme)
	default:
		return nil, fmt.Errorf("unknown type %q; use api_key, basic, oauth, custom or oauth_client_credentials", e.Type)
	}
	if problems != nil {
		return nil, errors.New(strings.Join(problems, ", and "))
	}
	return p, nil
}

func scopeText(scope any) string {
	words := strings.Fields(jsonvalue.String(scope))
	for _, word := range jsonvalue.Array(scope) {
		words = append(words, jsonvalue.String(word))
	}
	return strings.Join(words, " ")
}
