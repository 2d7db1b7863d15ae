package data

import (
	"fmt"
	"time"
)

// Shapes of a web server's logs.
const (
	Addresses Keys = "addresses" // IPv4, a few very common and most rare
	Requests  Keys = "requests"  // an access log in the common format, in order of time
)

func addresses(n uint64) func([]byte, uint64) []byte {
	client := Zipf.numbers(n)
	return func(b []byte, i uint64) []byte {
		r := client(i)
		return fmt.Appendf(b, "%d.%d.%d.%d", byte(r), byte(r>>8), byte(r>>16), byte(r>>24))
	}
}

func requests(n uint64) func([]byte, uint64) []byte {
	appendAddress, first := addresses(n), time.Date(2025, time.March, 1, 0, 0, 0, 0, time.UTC)
	statuses := [...]int{200, 200, 200, 200, 200, 304, 302, 404}
	return func(b []byte, i uint64) []byte {
		b = first.Add(time.Duration(i)*20*time.Millisecond).AppendFormat(append(appendAddress(b, i), " - - ["...), "02/Jan/2006:15:04:05 -0700")
		r := Random(n + i)
		return fmt.Appendf(b, `] "GET /catalog/item-%d HTTP/1.1" %d %d`, r%100_000, statuses[r>>20%8], r>>32%50_000)
	}
}
