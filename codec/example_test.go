package codec_test

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/tungsort/tungsort/codec"
)

func Example() {
	encoder, err := codec.NewEncoder(codec.LZ4)
	if err != nil {
		log.Fatal(err)
	}
	encoded := encoder.Append(nil, []byte("one stream, "))
	encoded = encoder.Append(encoded, []byte("then another"))

	decoder, err := codec.NewDecoder(codec.LZ4)
	if err != nil {
		log.Fatal(err)
	}
	decoder.Reset(bytes.NewReader(encoded))
	if _, err := io.Copy(os.Stdout, decoder); err != nil {
		log.Fatal(err)
	}

	_, err = decoder.Decode(make([]byte, 64), encoded[:len(encoded)-21])
	fmt.Printf("\n%v\n", err)
	// Output:
	// one stream, then another
	// corrupt data: lz4 at offset 87: the stream has no end marker
}
