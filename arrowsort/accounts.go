package arrowsort

import (
	"context"
	"fmt"
	"sync"

	"github.com/tungsort/tungsort"
)

// A dictionaryAccount charges for dictionaries, which cannot be spilled. They may have
// all of the budget that the rest of the sort can do without.
type dictionaryAccount struct {
	ctx     context.Context
	budget  *budget
	ceiling int64 // for all that the budget's consumer holds

	mu   sync.Mutex
	held int64
}

// open sets the account's budget, given the least that the sorter and the Arrow side need.
func (a *dictionaryAccount) open(ctx context.Context, b *budget, sorter, arrowSide int64) {
	a.ctx, a.budget, a.ceiling = ctx, b, b.share-sorter-max(arrowSide, b.share/8)
}

func (a *dictionaryAccount) Charge(bytes int) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.budget.heldBesideBundles()+int64(bytes) > a.ceiling {
		return noRoom(a.held+int64(bytes), a.budget.share)
	}
	if err := a.budget.Acquire(a.ctx, int64(bytes)); err != nil {
		return err
	}
	a.held += int64(bytes)
	return nil
}

func (a *dictionaryAccount) Refund(bytes int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.budget.Release(int64(bytes))
	a.held -= int64(bytes)
}

func (a *dictionaryAccount) balance() int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.held
}

// A unionAccount is the part of a dictionaryAccount that is for unions of dictionaries. A
// column whose values hardly repeat would fill any union, so they get half of the budget.
type unionAccount struct {
	whole *dictionaryAccount

	mu   sync.Mutex
	held int64
}

func (a *unionAccount) Charge(bytes int) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if share := a.whole.budget.share; a.held+int64(bytes) > share/2 {
		return noRoom(a.held+int64(bytes), share)
	}
	if err := a.whole.Charge(bytes); err != nil {
		return err
	}
	a.held += int64(bytes)
	return nil
}

func (a *unionAccount) Refund(bytes int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.whole.Refund(bytes)
	a.held -= int64(bytes)
}

func noRoom(need, share int64) error {
	return fmt.Errorf("%w: dictionaries need %d bytes, which a budget of %d cannot spare", tungsort.ErrOutOfMemory, need, share)
}
