package data

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io/fs"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Keys names a shape of keys.
type Keys string

// Shapes whose keys are 8-byte numbers.
const (
	Uniform      Keys = "uniform"
	Sorted       Keys = "sorted"
	Reversed     Keys = "reversed"
	NearlySorted Keys = "nearly-sorted" // one key in a hundred is random
	Sixteen      Keys = "16-distinct"
	Zipf         Keys = "zipf"
	Equal        Keys = "equal"

	// The numbers from 0 to N-1, as in the benchmark that DuckDB publishes.
	Ascending  Keys = "ascending"
	Descending Keys = "descending"
	Shuffled   Keys = "shuffled"

	// Keys drawn at random from so many.
	FewGroups  Keys = "1000-groups"
	SomeGroups Keys = "200000-groups"
	ManyGroups Keys = "2000000-groups"
)

// Shapes whose keys are text.
const (
	Timestamps Keys = "timestamps" // RFC 3339 with microseconds, random within 30 days
	URLs       Keys = "urls"
	GoSource   Keys = "go-source" // the lines of the .go files under GOROOT/src
	Paths      Keys = "paths"     // those files, in the directories of many builds

	SharedPrefix Keys = "shared-prefix" // 4 KiB in common, then 16 random digits
	LastByte     Keys = "last-byte"     // 1 KiB, all but the last byte in common
	Prefixes     Keys = "prefixes"      // one letter, 1 to 2,048 times
)

// Shapes whose keys are bytes of varied length, and cannot be lines.
const (
	// Mixed is a store's bulk load: hashes of 20 to 32 bytes, with values of 8 to 119.
	Mixed Keys = "mixed"
	// Index is a table's index: 28 bytes in common, one of 50,000 numbers in digits, and a row number.
	Index Keys = "index"
)

// IndexStart is how every Index key starts: with a table's number, an index's, and some of a column.
const IndexStart = "t\x80\x00\x00\x00\x00\x00\x00\x2a_i\x80\x00\x00\x00\x00\x00\x00\x02customer#"

// Groups returns how many keys the shape draws from, or 0 if it is not made that way.
func (k Keys) Groups() uint64 {
	return map[Keys]uint64{Sixteen: 16, FewGroups: 1000, SomeGroups: 200_000, ManyGroups: 2_000_000}[k]
}

// Random returns the i-th output, from 0, of SplitMix64 started at state 42.
// The Java and C++ peers compute the same sequence. It never repeats.
func Random(i uint64) uint64 {
	z := 42 + (i+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func newRand() *rand.Rand { return rand.New(rand.NewPCG(42, 42)) }

// numbers returns the generator of n numeric keys, or nil if the keys are text.
func (k Keys) numbers(n uint64) func(i uint64) uint64 {
	step := math.MaxUint64 / max(n, 1)
	ascending := func(i uint64) uint64 { return i*step + Random(i)%step }
	switch k {
	case Uniform:
		return Random
	case Sorted:
		return ascending
	case Reversed:
		return func(i uint64) uint64 { return ascending(n - 1 - i) }
	case NearlySorted:
		return func(i uint64) uint64 {
			if Random(n+i)%100 == 0 {
				return Random(i)
			}
			return ascending(i)
		}
	case Sixteen, FewGroups, SomeGroups, ManyGroups:
		groups := k.Groups()
		return func(i uint64) uint64 { return Random(Random(i) % groups) }
	case Ascending:
		return func(i uint64) uint64 { return i }
	case Descending:
		return func(i uint64) uint64 { return n - 1 - i }
	case Shuffled:
		order := newRand().Perm(int(n))
		return func(i uint64) uint64 { return uint64(order[i]) }
	case Zipf:
		zipf := rand.NewZipf(newRand(), 1.1, 1, n)
		return func(uint64) uint64 { return Random(zipf.Uint64()) }
	case Equal:
		return func(uint64) uint64 { return Random(0) }
	}
	return nil
}

// Numeric reports whether every key is an 8-byte big-endian number.
func (k Keys) Numeric() bool { return k.numbers(1) != nil }

// appender returns a function that appends key i of n. Call it for each i in turn.
func (k Keys) appender(n uint64) (func(b []byte, i uint64) []byte, error) {
	if number := k.numbers(n); number != nil {
		return func(b []byte, i uint64) []byte { return binary.BigEndian.AppendUint64(b, number(i)) }, nil
	}
	if table, ok := tables[k]; ok {
		return table.appender(n), nil
	}
	common := bytes.Repeat([]byte("a"), 4096)
	switch k {
	case Timestamps:
		const month = 30 * 24 * uint64(time.Hour)
		first := time.Date(2025, time.March, 1, 0, 0, 0, 0, time.UTC)
		return func(b []byte, i uint64) []byte {
			return first.Add(time.Duration(Random(i)%month)).AppendFormat(b, "2006-01-02T15:04:05.000000Z")
		}, nil
	case Mixed:
		return func(b []byte, i uint64) []byte {
			r := Random(i)
			return append(binary.BigEndian.AppendUint64(b, r), make([]byte, 12+r>>8%13)...)
		}, nil
	case Index:
		return func(b []byte, i uint64) []byte {
			b = strconv.AppendUint(append(b, IndexStart...), Random(i)%50_000, 10)
			return binary.BigEndian.AppendUint64(b, i)
		}, nil
	case Addresses:
		return addresses(n), nil
	case Requests:
		return requests(n), nil
	case URLs:
		return appendURL, nil
	case Paths:
		return pathAppender()
	case SharedPrefix:
		return func(b []byte, i uint64) []byte { return fmt.Appendf(b, "%s%016x", common, Random(i)) }, nil
	case LastByte:
		return func(b []byte, i uint64) []byte {
			return append(append(b, common[:1023]...), alphabet[Random(i)%64])
		}, nil
	case Prefixes:
		return func(b []byte, i uint64) []byte { return append(b, common[:1+Random(i)%2048]...) }, nil
	}
	return nil, fmt.Errorf("unknown key shape %q", k)
}

// all yields at most n keys. Each lasts until the next one.
func (k Keys) all(n int) (iter.Seq[[]byte], error) {
	if k == GoSource {
		return goLines(n)
	}
	appendKey, err := k.appender(uint64(n))
	if err != nil {
		return nil, err
	}
	return func(yield func([]byte) bool) {
		var key []byte
		for i := range uint64(n) {
			if key = appendKey(key[:0], i); !yield(key) {
				return
			}
		}
	}, nil
}

// The parts that URLs are made of.
var (
	URLHosts    = [...]string{"www.example.com", "www.example.com", "www.example.org", "static.assets.example.net"}
	URLSections = [...]string{"catalog/products", "catalog/reviews", "support/articles", "community/threads"}
	URLTopics   = [...]string{
		"electronics", "electrical-supplies", "home-and-garden", "home-office",
		"books", "sports-and-outdoors", "toys-and-games", "kitchen",
	}
)

// appendURL appends a URL of about 85 bytes. Few hosts and directories make
// neighbours in sorted order share some 60 of them.
func appendURL(b []byte, i uint64) []byte {
	r := Random(i)
	return fmt.Appendf(b, "https://%s/%s/%s/%d/item-%d?ref=%d",
		URLHosts[r%4], URLSections[r>>2%4], URLTopics[r>>4%8], 2015+r>>8%10, r>>16%1e7, r>>48%1000)
}

// pathAppender returns a function that appends paths of about 70 bytes, as a build
// server has them: the same tree of files under each of 400 directories.
func pathAppender() (func(b []byte, i uint64) []byte, error) {
	_, files, err := goFiles()
	projects := [...]string{"gateway", "indexer", "scheduler", "storage-engine"}
	return func(b []byte, i uint64) []byte {
		r := Random(i)
		return fmt.Appendf(b, "/srv/builds/%s/%d/go/src/%s", projects[r%4], 4100+r>>2%100, files[r>>32%uint64(len(files))])
	}, err
}

// goLines yields the first n lines of the Go source tree, or all if there are fewer.
func goLines(n int) (iter.Seq[[]byte], error) {
	text, err := goText(n)
	if err != nil {
		return nil, err
	}
	return func(yield func([]byte) bool) {
		left := n
		for line := range bytes.Lines(text) {
			if left--; left < 0 || !yield(bytes.TrimSuffix(line, []byte("\n"))) {
				return
			}
		}
	}, nil
}

// goText concatenates the .go files under GOROOT/src until they hold enough lines.
func goText(lines int) ([]byte, error) {
	tree, paths, err := goFiles()
	if err != nil {
		return nil, err
	}
	var text []byte
	for _, path := range paths {
		file, err := fs.ReadFile(tree, path)
		if err != nil {
			return nil, err
		}
		text = append(text, file...)
		if lines -= bytes.Count(file, []byte("\n")); lines <= 0 {
			break
		}
	}
	return text, nil
}

// goFiles returns GOROOT/src, and the paths of the .go files in it.
func goFiles() (tree fs.FS, paths []string, err error) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, nil, fmt.Errorf("go env GOROOT: %w", err)
	}
	tree = os.DirFS(filepath.Join(strings.TrimSpace(string(root)), "src"))
	err = fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && filepath.Ext(path) == ".go" {
			paths = append(paths, path)
		}
		return err
	})
	return tree, paths, err
}
