package hank

import (
	"cmp"

	"github.com/hankloom/hankloom/internal/hank/model"
)

// resolveModels gives each codon the model in force. A codon's own model may be
// missing or wrong when one from outside the hank stands in for it.
// An external codon's model is only passed on, as written.
func (l *loader) resolveModels() {
	if l.opts.Resolve == nil {
		l.errorf("", "cannot check models: Options.Resolve is not set")
		return
	}
	override := l.hank.Overrides.Model
	var forced model.Spec
	if override != "" {
		forced = l.resolve("/overrides/model", override, "")
	}
	if l.opts.Model != "" {
		forced = l.resolve("", l.opts.Model, "the model from the command line or the environment: ")
	} else if override == "" && l.opts.DefaultModel != "" {
		forced = l.resolve("", l.opts.DefaultModel, "the model from hankweave.json: ")
	}
	inForce := cmp.Or(l.opts.Model, override, l.opts.DefaultModel)

	for s := range l.hank.all() {
		if !s.traits().HasAgent || s.Harness == External {
			continue
		}
		at := s.at + "/model"
		switch {
		case l.opts.Model != "" || l.opts.DefaultModel != "" || l.refused(at) || l.refused(s.at+"/harness"):
		case s.Model == "":
			l.errorf(at, `a model is required; add one, such as "model": "sonnet", or pass --model`)
		default:
			s.Resolved = l.resolve(at, s.Model, "")
		}
		if inForce != "" {
			s.Model = inForce
			s.Resolved = forced
		}
		s.Resolved.Effort = cmp.Or(s.Effort, s.Resolved.Effort)
	}
}

// resolve returns the zero Spec for a model that does not resolve.
func (l *loader) resolve(at, name, origin string) model.Spec {
	spec, err := l.opts.Resolve(name)
	if err != nil {
		l.errorf(at, "%s%v", origin, err)
		return model.Spec{}
	}
	return spec
}
