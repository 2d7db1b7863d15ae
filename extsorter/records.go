package extsorter

// Records is a sequence of keys and values, such as an [Iterator]. Key and Value
// are read-only, and last until the next Next. Once Next has returned false, Err
// tells a failure from the end.
type Records interface {
	Next() bool
	Key() []byte
	Value() []byte
	Err() error
}
