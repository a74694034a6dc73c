package oauth

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"golang.org/x/oauth2"

	"github.com/belay/belay/internal/sys/atomicfile"
	"github.com/belay/belay/internal/sys/filelock"
	"github.com/belay/belay/internal/sys/userfile"
)

const (
	grantVersion  = 1
	maxGrantBytes = 1 << 20
	lockTimeout   = 2 * requestTimeout // the holder may be refreshing
)

// grant is the content of a token file: the tokens, and all that refreshing them takes.
type grant struct {
	Version      int              `json:"version"`
	Token        *oauth2.Token    `json:"token,omitempty"`
	Resource     string           `json:"resource,omitempty"`
	TokenURL     string           `json:"tokenUrl,omitempty"`
	AuthStyle    oauth2.AuthStyle `json:"authStyle,omitempty"`
	ClientID     string           `json:"clientId,omitempty"`
	ClientSecret string           `json:"clientSecret,omitempty"`
	Scopes       []string         `json:"scopes,omitempty"`
	Wanted       []string         `json:"wantedScopes,omitempty"`
}

// path binds a token to its server's whole URL, so an entry that is pointed elsewhere finds none.
// The name keeps two accounts at one URL apart.
func (a *Account) path() string {
	sum := sha256.Sum256([]byte(a.Name + "\n" + a.URL))
	return filepath.Join(a.Dir, fmt.Sprintf("%x.json", sum[:16]))
}

// load returns an empty grant for a file that is missing or unreadable: a login mends both.
func (a *Account) load() grant {
	if u, err := url.Parse(a.URL); a.Dir == "" || err != nil || !Secure(u) {
		return grant{}
	}
	var g grant
	src, err := userfile.Read(a.path(), maxGrantBytes)
	if err != nil || json.Unmarshal([]byte(src), &g) != nil || g.Version != grantVersion {
		return grant{}
	}
	return g
}

// update changes the grant while no other process does.
func (a *Account) update(ctx context.Context, change func(*grant) error) (grant, error) {
	path := a.path() + ".lock"
	lock, err := filelock.Wait(ctx, path, lockTimeout)
	if err != nil {
		return grant{}, fmt.Errorf("cannot lock %s: %w; check its folder's permissions, and try again", path, err)
	}
	defer lock.Close()
	g := a.load()
	if err := change(&g); err != nil {
		return grant{}, err
	}
	g.Version = grantVersion
	data, err := json.Marshal(g)
	if err == nil {
		err = atomicfile.Write(a.path(), data)
	}
	if err != nil {
		return grant{}, fmt.Errorf("cannot store its token: %w; check the folder's permissions and free space", err)
	}
	return g, nil
}

// Forget deletes the account's tokens, if it has any.
func (a *Account) Forget() error {
	if err := os.Remove(a.path()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
