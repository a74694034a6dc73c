package picture

import (
	"bytes"
	"image"
	"image/png"
	"slices"
	"testing"
)

func TestOnlyDamageToAnOptionalChunkIsMended(t *testing.T) {
	var buf bytes.Buffer
	if err := png.Encode(&buf, image.NewGray(image.Rect(0, 0, 3, 2))); err != nil {
		t.Fatal(err)
	}
	const afterHeader = 33
	sound := buf.Bytes()
	badProfile := slices.Insert(slices.Clone(sound), afterHeader, []byte("\x00\x00\x00\x01iCCPx????")...)
	if got, caption, err := Prepare(badProfile); err != nil || !bytes.Equal(got.Data, sound) || caption != "image/png, 3x2" {
		t.Errorf("got %q, %q, %v", got.Data, caption, err)
	}
	badPixels := slices.Clone(sound)
	badPixels[afterHeader+10]++
	if _, _, err := Prepare(badPixels); err == nil {
		t.Error("a picture with damaged pixels was accepted")
	}
}
