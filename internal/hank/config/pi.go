package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/hank/jsonfile"
	"github.com/hankloom/hankloom/internal/hank/model"
)

// piEndpoint is what Pi lets both a provider and a model set.
type piEndpoint struct {
	BaseURL string            `json:"baseUrl"`
	API     string            `json:"api"`
	Headers map[string]string `json:"headers"`
}

type piProvider struct {
	piEndpoint
	APIKey string `json:"apiKey"`
	Models []struct {
		model.Declared
		piEndpoint
	} `json:"models"`
}

func piPath(env map[string]string) string {
	dir := env["PI_CODING_AGENT_DIR"]
	home := env["HOME"]
	switch {
	case dir != "":
		return filepath.Join(folder(dir, ".", home), "models.json")
	case home != "":
		return filepath.Join(home, ".pi", "agent", "models.json")
	}
	return ""
}

// readPi puts Pi's providers under those of hankweave.json. The file is another
// program's, so nothing in it is an error here.
func (c *Config) readPi(env map[string]string) jsonfile.Findings {
	path := piPath(env)
	if path == "" || absent(path) {
		return nil
	}
	f, findings := jsonfile.Read(path)
	if errs := findings.Errors(); len(errs) > 0 {
		if errs[0].Line > 0 {
			errs[0].Message = "the JSON is not valid here" // the parser's words could quote a key
		}
		errs[0].Severity = jsonfile.Warning
		errs[0].Message = "Pi's models are skipped: " + errs[0].Message
		return errs[:1]
	}
	var doc struct {
		Providers map[string]json.RawMessage `json:"providers"`
	}
	if f.Decode(&doc) != nil {
		return jsonfile.Findings{f.Warnf("/providers", `Pi's models are skipped: `+
			`the file must be an object whose "providers" is an object`)}
	}
	for _, name := range slices.Sorted(maps.Keys(doc.Providers)) {
		at := jsonfile.Member("/providers", name)
		key := strings.ToLower(name)
		if err := checkName(key); err != nil {
			findings = append(findings, f.Warnf(at, "this provider is skipped: %v", err))
			continue
		}
		theirs, p, err := convertPi(doc.Providers[name])
		if err != nil {
			findings = append(findings, f.Warnf(at, "this provider is skipped: %v", err))
			continue
		}
		if len(theirs.Headers) > 0 {
			findings = append(findings, f.Warnf(at+"/headers", "these headers are not sent"))
		}
		if theirs.APIKey != "" && c.Providers[key].APIKeyEnv == "" {
			p.APIKeyEnv = namedVariable(theirs.APIKey, env)
			if p.APIKeyEnv == "" {
				p.APIKeyEnv = model.KeyVariable(key)
				if cmp.Or(env[p.APIKeyEnv], env["HANKWEAVE_"+p.APIKeyEnv]) == "" {
					findings = append(findings, f.Warnf(at+"/apiKey",
						"keys are not taken from files or commands; to use this provider, set %s", p.APIKeyEnv))
				}
			}
		}
		c.Providers[key] = overlay(c.Providers[key], p)
	}
	return findings
}

// convertPi gives a provider, less its key, that hankweave.json could hold.
func convertPi(raw json.RawMessage) (theirs piProvider, p model.Provider, err error) {
	err = json.Unmarshal(raw, &theirs)
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if ok {
		field := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
		return theirs, p, fmt.Errorf("%s has the wrong type", cmp.Or(field, "it"))
	}
	if err != nil {
		return theirs, p, err
	}
	for i, m := range theirs.Models {
		url := cmp.Or(m.BaseURL, theirs.BaseURL)
		api := cmp.Or(m.API, theirs.API)
		if i > 0 && (url != p.BaseURL || api != p.API) {
			return theirs, p, errors.New("its models differ in baseUrl or api; declare each kind as a provider in " + fileName)
		}
		p.BaseURL = url
		p.API = api
		p.Models = append(p.Models, m.Declared)
	}
	p.BaseURL = cmp.Or(p.BaseURL, theirs.BaseURL)
	p.API = cmp.Or(p.API, theirs.API)
	data, err := json.Marshal(p)
	if err != nil {
		return theirs, p, err
	}
	if _, faults := decode(jsonfile.Parse("", fmt.Appendf(nil, `{"providers":{"p":%s}}`, data))); len(faults) > 0 {
		return theirs, p, fmt.Errorf("%s: %s", strings.TrimPrefix(faults[0].Path, "providers.p."), faults[0].Message)
	}
	return theirs, p, nil
}

var (
	reference = regexp.MustCompile(`^\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})$`)
	keyName   = regexp.MustCompile(`^[A-Z][A-Z0-9_]*_(KEY|TOKEN)$`)
)

// namedVariable returns the variable that Pi's apiKey refers to, or "" if it
// may be the key itself. Older versions of Pi took a name with no dollar sign.
func namedVariable(apiKey string, env map[string]string) string {
	if match := reference.FindStringSubmatch(apiKey); match != nil {
		return match[1] + match[2]
	}
	if env[apiKey] != "" || keyName.MatchString(apiKey) {
		return apiKey
	}
	return ""
}

// overlay fills what top leaves out from base, model by model.
func overlay(top, base model.Provider) model.Provider {
	top.BaseURL = cmp.Or(top.BaseURL, base.BaseURL)
	top.API = cmp.Or(top.API, base.API)
	top.APIKeyEnv = cmp.Or(top.APIKeyEnv, base.APIKeyEnv)
	for _, under := range base.Models {
		i := slices.IndexFunc(top.Models, func(m model.Declared) bool { return strings.EqualFold(m.ID, under.ID) })
		if i < 0 {
			top.Models = append(top.Models, under)
			continue
		}
		m := &top.Models[i]
		m.ContextWindow = cmp.Or(m.ContextWindow, under.ContextWindow)
		m.MaxTokens = cmp.Or(m.MaxTokens, under.MaxTokens)
		m.Cost = cmp.Or(m.Cost, under.Cost)
	}
	return top
}
