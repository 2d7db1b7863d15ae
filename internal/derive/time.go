package derive

import (
	"encoding/binary"
	"sync"
	"time"
)

// instantSize is the bytes of a time's seconds and nanoseconds.
const instantSize = 12

// The byte that starts a time's zone.
const (
	zoneUTC   = iota
	zoneLocal // and the offset
	zoneFixed // and the offset and the abbreviation
	zoneRules // and the offset, the abbreviation and the location's name
)

// appendZone appends the zone of a time that is not in UTC.
func appendZone(dst []byte, t time.Time) []byte {
	location := t.Location()
	abbreviation, offset := t.Zone()
	if location == time.Local {
		return binary.AppendVarint(append(dst, zoneLocal), int64(offset))
	}
	name := location.String()
	if name == abbreviation && !hasTransitions(t) {
		return appendString(binary.AppendVarint(append(dst, zoneFixed), int64(offset)), abbreviation)
	}
	return appendString(appendString(binary.AppendVarint(append(dst, zoneRules), int64(offset)), abbreviation), name)
}

// hasTransitions tells the location "CET", which has summer time, from a fixed zone of that name.
func hasTransitions(t time.Time) bool {
	start, end := t.ZoneBounds()
	return !start.IsZero() || !end.IsZero()
}

func (d *decoder) time(t *time.Time) (err error) {
	b, ok := d.take(instantSize)
	if !ok {
		return errCutShort
	}
	seconds, nanos := int64(binary.LittleEndian.Uint64(b)), binary.LittleEndian.Uint32(b[8:])
	if nanos >= 1e9 {
		return corrupt("a time's nanoseconds exceed a second")
	}
	*t = time.Unix(seconds, int64(nanos)).UTC()
	if !d.skipZero() {
		*t, err = d.inZone(*t)
	}
	return err
}

// inZone reads a zone other than UTC, and returns the instant t in it. Where this machine's rules for the
// zone differ from the writer's, or it has none, the zone is a fixed one: the clock always
// reads as it did.
func (d *decoder) inZone(t time.Time) (time.Time, error) {
	start := d.pos
	b, ok := d.take(1)
	switch {
	case !ok:
		return t, errCutShort
	case b[0] > zoneRules:
		return t, corrupt("a time has an unknown kind of zone")
	}
	offset, n := binary.Varint(d.data[d.pos:])
	if n <= 0 {
		return t, errCutShort
	}
	d.pos += n
	z := storedZone{kind: b[0], offset: int(offset)}
	if z.kind == zoneLocal {
		local := t.Local()
		if _, offset := local.Zone(); offset == z.offset {
			return local, nil
		}
	}
	if z.kind >= zoneFixed {
		z.abbreviation, ok = d.bytes()
	}
	if ok && z.kind == zoneRules {
		z.name, ok = d.bytes()
	}
	if !ok {
		return t, errCutShort
	}
	found := d.zones.find(d.data[start:d.pos], z)
	if found.rules != nil {
		ruled := t.In(found.rules)
		if _, offset := ruled.Zone(); offset == z.offset {
			return ruled, nil
		}
	}
	return t.In(found.fixed), nil
}

type storedZone struct {
	kind               byte
	offset             int
	abbreviation, name []byte
}

// locations are the two that a stored zone can become. Rules may be nil.
type locations struct{ fixed, rules *time.Location }

// A zoneCache keeps the locations of the zones that were decoded, since loading one reads a file.
type zoneCache struct {
	mu    sync.RWMutex
	zones map[string]locations // by the zone's bytes
}

// maxZones bounds the cache. The time zone database has about 600 locations, with a few offsets each.
const maxZones = 8192

func (c *zoneCache) find(encoded []byte, z storedZone) locations {
	c.mu.RLock()
	found, ok := c.zones[string(encoded)]
	c.mu.RUnlock()
	if ok {
		return found
	}
	found.fixed = time.FixedZone(string(z.abbreviation), z.offset)
	if z.kind == zoneRules {
		found.rules, _ = time.LoadLocation(string(z.name)) // nil if this machine lacks it
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.zones == nil || len(c.zones) == maxZones {
		c.zones = map[string]locations{}
	}
	c.zones[string(encoded)] = found
	return found
}
