package picture

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
)

const pngMagic = "\x89PNG\r\n\x1a\n"

// mendPNG drops the optional chunks of a PNG, such as its colour profile, whose checksums are wrong.
// Viewers pass over them, so such files are in use, but a strict decoder refuses the whole picture.
// Any other data comes back as it is.
func mendPNG(data []byte) []byte {
	rest, ok := bytes.CutPrefix(data, []byte(pngMagic))
	if !ok {
		return data
	}
	const frame = 12 // a chunk's length, type and checksum
	mended := append(make([]byte, 0, len(data)), pngMagic...)
	for len(rest) >= frame {
		size := frame + int64(binary.BigEndian.Uint32(rest))
		if size > int64(len(rest)) {
			break
		}
		optional := rest[4] >= 'a'
		if !optional || crc32.ChecksumIEEE(rest[4:size-4]) == binary.BigEndian.Uint32(rest[size-4:]) {
			mended = append(mended, rest[:size]...)
		}
		rest = rest[size:]
	}
	return append(mended, rest...)
}
