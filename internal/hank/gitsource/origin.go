package gitsource

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

// tip is what a ref points at. The two differ for an annotated tag whose commit is known.
type tip struct{ object, commit plumbing.Hash }

// origin is an open repository.
type origin interface {
	// tips is keyed by full names, such as refs/heads/main.
	tips() map[string]tip
	// download returns a repository that has want, if it exists; the zero hash
	// asks for every commit. It may keep files in dir, and can be called once.
	download(ctx context.Context, want plumbing.Hash, dir string) (*git.Repository, error)
	close()
}

// local is read in place, because go-git's file transport runs the git program.
type local struct {
	repo *git.Repository
	refs map[string]tip
}

func openLocal(path string) (origin, error) {
	repo, err := git.PlainOpenWithOptions(path, &git.PlainOpenOptions{EnableDotGitCommonDir: true})
	if err != nil {
		return nil, err
	}
	refs, err := repo.References()
	if err != nil {
		return nil, err
	}
	l := local{repo: repo, refs: map[string]tip{}}
	return l, refs.ForEach(func(ref *plumbing.Reference) error {
		// HEAD may name a branch that has no commit yet.
		if target, err := repo.Reference(ref.Name(), true); err == nil {
			l.refs[ref.Name().String()] = tip{object: target.Hash(), commit: target.Hash()}
		}
		return nil
	})
}

func (l local) tips() map[string]tip { return l.refs }
func (local) close()                 {}

func (l local) download(context.Context, plumbing.Hash, string) (*git.Repository, error) {
	return l.repo, nil
}

// hosted speaks the protocol itself. With go-git's Clone a branch could move
// between the look-up and the download, and the HTTP client would be global.
type hosted struct {
	session transport.UploadPackSession
	offers  *capability.List
	refs    map[string]tip
}

func openHosted(ctx context.Context, client transport.Transport, at *transport.Endpoint, auth transport.AuthMethod) (origin, error) {
	session, err := client.NewUploadPackSession(at, auth)
	if err != nil {
		return nil, err
	}
	listing, err := session.AdvertisedReferencesContext(ctx)
	if err != nil {
		_ = session.Close()
		return nil, err
	}
	h := &hosted{session: session, offers: listing.Capabilities, refs: map[string]tip{}}
	for name, id := range listing.References {
		commit, annotated := listing.Peeled[name]
		if !annotated {
			commit = id
		}
		h.refs[name] = tip{object: id, commit: commit}
	}
	if listing.Head != nil {
		h.refs["HEAD"] = tip{object: *listing.Head, commit: *listing.Head}
	}
	return h, nil
}

func (h *hosted) tips() map[string]tip { return h.refs }
func (h *hosted) close()               { _ = h.session.Close() }

func (h *hosted) download(ctx context.Context, want plumbing.Hash, dir string) (*git.Repository, error) {
	req, err := h.request(want)
	if err != nil {
		return nil, err
	}
	repo, err := git.PlainInit(dir, true)
	if err != nil {
		return nil, err
	}
	response, err := h.session.UploadPack(ctx, req)
	if err != nil {
		return nil, err
	}
	defer response.Close()
	var pack io.Reader = response
	if req.Capabilities.Supports(capability.Sideband64k) {
		pack = sideband.NewDemuxer(sideband.Sideband64k, response)
	} else if req.Capabilities.Supports(capability.Sideband) {
		pack = sideband.NewDemuxer(sideband.Sideband, response)
	}
	return repo, packfile.UpdateObjectStorage(repo.Storer, pack)
}

// request asks for one commit with no history if the host will serve it, and
// otherwise for all branches and tags.
func (h *hosted) request(want plumbing.Hash) (*packp.UploadPackRequest, error) {
	req := packp.NewUploadPackRequestFromCapabilities(h.offers)
	served := !want.IsZero() && h.offers.Supports(capability.AllowReachableSHA1InWant)
	for name, t := range h.refs {
		served = served || t.object == want
		if strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/") {
			req.Wants = append(req.Wants, t.object)
		}
	}
	if !served {
		plumbing.HashesSort(req.Wants)
		req.Wants = slices.Compact(req.Wants)
		return req, nil
	}
	req.Wants = []plumbing.Hash{want}
	if !h.offers.Supports(capability.Shallow) {
		return req, nil
	}
	req.Depth = packp.DepthCommits(1)
	return req, req.Capabilities.Set(capability.Shallow)
}
