package fs

import (
	"bytes"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"

	"golang.org/x/image/draw"
	"golang.org/x/image/webp"

	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/tool"
)

// An image stays in the history, so one that a provider rejects would fail every later request.
const (
	maxImageBytes  = 3_750_000  // 5 MB in base64
	maxImageSide   = 2000       // the limit for a request that holds many images
	maxImagePixels = 36_000_000 // bounds the memory that decoding takes
)

type imageFormat struct {
	mediaType string
	config    func(io.Reader) (image.Config, error)
	decode    func(io.Reader) (image.Image, error)
}

func sniffImage(data []byte) (imageFormat, bool) {
	at := func(i int, magic string) bool { return len(data) > i && bytes.HasPrefix(data[i:], []byte(magic)) }
	switch {
	case at(0, "\x89PNG\r\n\x1a\n"):
		return imageFormat{"image/png", png.DecodeConfig, png.Decode}, true
	case at(0, "\xff\xd8\xff"):
		return imageFormat{"image/jpeg", jpeg.DecodeConfig, jpeg.Decode}, true
	case (at(0, "GIF87a") || at(0, "GIF89a")) && bytes.IndexByte(data, 0) >= 0: // text can start so too
		return imageFormat{"image/gif", gif.DecodeConfig, gif.Decode}, true
	case at(0, "RIFF") && at(8, "WEBPVP8"):
		return imageFormat{"image/webp", webp.DecodeConfig, webp.Decode}, true
	}
	return imageFormat{}, false
}

// showImage returns an image that is known to decode, scaled down if it is over the limits.
func showImage(format imageFormat, data []byte) tool.Result {
	config, err := format.config(bytes.NewReader(data))
	if err != nil {
		return refuseImage(err)
	}
	w, h := config.Width, config.Height
	if w < 1 || h < 1 || w > maxImagePixels/h {
		return refuseImage(fmt.Errorf("it is %dx%d, and the limit is %d megapixels", w, h, maxImagePixels/1_000_000))
	}
	decoded, err := format.decode(bytes.NewReader(data))
	if err != nil {
		return refuseImage(err)
	}
	shown := llm.Image{MediaType: format.mediaType, Data: data}
	note := ""
	if max(w, h) > maxImageSide || len(data) > maxImageBytes {
		small := scaleDown(decoded)
		if shown, err = encodeImage(small); err != nil {
			return refuseImage(err)
		}
		note = fmt.Sprintf(", reduced to %dx%d", small.Rect.Dx(), small.Rect.Dy())
	}
	return tool.Result{Text: fmt.Sprintf("[%s, %dx%d%s]", format.mediaType, w, h, note), Images: []llm.Image{shown}}
}

func refuseImage(cause error) tool.Result {
	return tool.Result{
		IsError: true,
		Text:    fmt.Sprintf("This image cannot be shown (%v). Convert it to a plain, smaller PNG, and read that.", cause),
	}
}

func scaleDown(src image.Image) *image.RGBA {
	size := src.Bounds().Size()
	if side := max(size.X, size.Y); side > maxImageSide {
		size = size.Mul(maxImageSide).Div(side)
	}
	dst := image.NewRGBA(image.Rect(0, 0, max(size.X, 1), max(size.Y, 1)))
	draw.ApproxBiLinear.Scale(dst, dst.Rect, src, src.Bounds(), draw.Src, nil)
	return dst
}

// encodeImage prefers PNG, which keeps the text in a screenshot sharp.
func encodeImage(img image.Image) (llm.Image, error) {
	var buf bytes.Buffer
	if err := png.Encode(&buf, img); err != nil || buf.Len() <= maxImageBytes {
		return llm.Image{MediaType: "image/png", Data: buf.Bytes()}, err
	}
	buf = bytes.Buffer{}
	err := jpeg.Encode(&buf, img, nil)
	if err == nil && buf.Len() > maxImageBytes {
		err = fmt.Errorf("it does not compress to the limit of %d bytes", maxImageBytes)
	}
	return llm.Image{MediaType: "image/jpeg", Data: buf.Bytes()}, err
}
