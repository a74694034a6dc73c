package history

import (
	"bufio"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/belay/belay/internal/sys/git"
)

const maxObjectBytes = 16 << 20

// objects reads a repository's objects through one Git process, and believes only those that hash to
// their names.
type objects struct {
	requests io.Writer
	replies  *bufio.Reader
	close    func()
	lost     bool                // the replies have ended, or are out of step
	blobs    map[treePath]string // most commits share most of their trees
}

type treePath struct{ tree, path string }

func openObjects(repo git.Repo) (*objects, error) {
	input, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	replies, output, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, input.Close(), requests.Close())
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	done := make(chan struct{})
	go func() {
		defer close(done)
		// A failure shows as the end of the replies.
		_ = errors.Join(repo.Run(ctx, input, output, "cat-file", "--batch"), input.Close(), output.Close())
	}()
	return &objects{requests: requests, replies: bufio.NewReader(replies), blobs: map[treePath]string{}, close: func() {
		cancel()
		<-done
		_ = errors.Join(requests.Close(), replies.Close()) // nothing is buffered
	}}, nil
}

// read returns an object, or nothing if it is missing or is not what its name says.
func (o *objects) read(name string) (kind, content string) {
	if o.lost || name == "" {
		return "", ""
	}
	_, _ = fmt.Fprintln(o.requests, name) // a failure shows in the reply
	header, err := o.replies.ReadString('\n')
	if strings.HasSuffix(header, " missing\n") {
		return "", ""
	}
	var size uint
	if err == nil {
		_, err = fmt.Sscan(header, new(string), &kind, &size)
	}
	if o.lost = err != nil || size > maxObjectBytes; o.lost {
		return "", ""
	}
	data := make([]byte, size+1) // with the newline that follows
	_, err = io.ReadFull(o.replies, data)
	if o.lost, content = err != nil, string(data[:size]); o.lost || objectName(kind, content, len(name)) != name {
		return "", ""
	}
	return kind, content
}

// links returns a commit's tree and parents, or what a tag names.
func (o *objects) links(name string) (tree string, earlier []string) {
	kind, content := o.read(name)
	headers, _, _ := strings.Cut(content, "\n\n")
	for line := range strings.SplitSeq(headers, "\n") {
		switch key, value, _ := strings.Cut(line, " "); kind + " " + key {
		case "commit tree":
			tree = value
		case "commit parent", "tag object":
			earlier = append(earlier, value)
		}
	}
	return tree, earlier
}

// blobAt returns the name of the regular file at path in a tree, or "".
func (o *objects) blobAt(tree, path string) (blob string) {
	if known, ok := o.blobs[treePath{tree, path}]; ok {
		return known
	}
	first, rest, deeper := strings.Cut(path, "/")
	kind, entries := o.read(tree)
	for size := len(tree) / 2; kind == "tree"; {
		label, after, _ := strings.Cut(entries, "\x00")
		if len(after) < size {
			break
		}
		entries = after[size:]
		if mode, name, _ := strings.Cut(label, " "); name == first {
			if object := hex.EncodeToString([]byte(after[:size])); deeper {
				blob = o.blobAt(object, rest)
			} else if strings.HasPrefix(mode, "100") {
				blob = object
			}
			break
		}
	}
	o.blobs[treePath{tree, path}] = blob
	return blob
}

// objectName returns Git's name for an object, in the format whose names have that many digits.
func objectName(kind, content string, digits int) string {
	h := sha1.New()
	if digits == 2*sha256.Size {
		h = sha256.New()
	}
	_, _ = fmt.Fprintf(h, "%s %d\x00%s", kind, len(content), content) // a hash takes any write
	return hex.EncodeToString(h.Sum(nil))
}
