// Package bell wakes a goroutine without ever blocking the one that rings.
package bell

// Bell is received from. Rings that come while nobody listens count as one.
type Bell chan struct{}

func New() Bell { return make(Bell, 1) }

func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}
