package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T) *server {
	s, err := newServer(4 << 20)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.budget.Close()) })
	return s
}

func post(s *server, body string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	s.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
	return answer
}

// generate returns a request, in which one account has half of the rows, and its answer.
func generate(rng *rand.Rand, rows int) (request, answer string) {
	var in, out strings.Builder
	payments, totals := make([]payment, rows), map[string]int64{}
	for i := range payments {
		p := payment{fmt.Sprint("a", rng.IntN(2)*rng.IntN(500)), rng.Int64N(2e12) - 1e12}
		payments[i], totals[p.Account] = p, totals[p.Account]+p.Amount
		fmt.Fprintln(&in, p.Account, p.Amount)
	}
	slices.SortFunc(payments, func(a, b payment) int {
		return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(b.Amount, a.Amount))
	})
	for _, p := range payments {
		fmt.Fprintln(&out, p.Account, p.Amount, totals[p.Account])
	}
	return in.String(), out.String()
}

func TestMoreQueriesThanFitAllFinish(t *testing.T) {
	s, rng := start(t), rand.New(rand.NewPCG(1, 2))
	var requests, answers []string
	for _, rows := range append([]int{200_000, 0}, slices.Repeat([]int{5000}, 30)...) {
		request, answer := generate(rng, rows)
		requests, answers = append(requests, request), append(answers, answer)
	}
	var clients sync.WaitGroup
	for i, request := range requests {
		clients.Go(func() {
			same := post(s, request).Body.String() == answers[i]
			assert.True(t, same, "query %d", i)
		})
	}
	clients.Wait()
	require.EqualValues(t, len(requests), s.budget.Snapshot().Counters.Admissions)
}

func TestBadLine(t *testing.T) {
	answer := post(start(t), "ada 1\nbo much\n")
	require.Equal(t, http.StatusBadRequest, answer.Code)
	require.Contains(t, answer.Body.String(), "line 2")
}
