package fs

import (
	"fmt"

	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/llm/picture"
	"github.com/belay/belay/internal/tool"
)

func showImage(data []byte) tool.Result {
	image, caption, err := picture.Prepare(data)
	if err != nil {
		return refuseImage(err)
	}
	return tool.Result{Text: "[" + caption + "]", Images: []llm.Image{image}}
}

func refuseImage(cause error) tool.Result {
	return tool.Result{
		IsError: true,
		Text:    fmt.Sprintf("This image cannot be shown (%v). Convert it to a plain, smaller PNG, and read that.", cause),
	}
}
