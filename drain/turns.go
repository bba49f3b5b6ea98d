package drain

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"time"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/lastcall-dev/lastcall/reclaim"
)

const (
	// turn is how long a request that spends a budget keeps the node's next one waiting.
	// Two at once collide on the budget's status, and the server makes the loser sleep 500 ms.
	turn = 100 * time.Millisecond
	// backstop is how long a budget may be silent before one refused pod asks again, in case a change was missed.
	backstop = 5 * time.Second

	// rivalry is how long before the notice the eviction of another node's pod still counts.
	rivalry       = 2 * time.Minute
	contestedTurn = 2 * time.Second
	// contestedBackstop is stretched up to twofold for each pod, or all the nodes would ask in the same instant.
	contestedBackstop = 30 * time.Second
	// The stride of a draw lies between these.
	shortestStride = 50 * time.Millisecond
	longestStride  = 2 * time.Second
	// An opening makes work for every waiting node, which a round trip in the quiet before it does not show.
	// So the shortest stride grows with the budget's pods, up to crowdedStride.
	stridePerPod  = time.Millisecond / 3
	crowdedStride = 200 * time.Millisecond
)

// budgetState is what a Planner remembers of a budget.
type budgetState struct {
	seen *policyv1.PodDisruptionBudget
	// roseAt dates its newest Ready pod, and heardAt its last change or the last request in case one was missed.
	roseAt, openedAt, heardAt time.Time
}

func (b *budgetState) see(budget *policyv1.PodDisruptionBudget, now time.Time) {
	if budget == b.seen {
		return
	}
	if b.seen == nil || budget.Status.CurrentHealthy > b.seen.Status.CurrentHealthy {
		b.roseAt = now
	}
	if b.seen == nil || b.seen.Status.DisruptionsAllowed <= 0 {
		b.openedAt = now
	}
	b.seen, b.heardAt = budget, now
}

// contested reports whether other nodes spend the pod's budget too. It stays so, since they wait for as long as it is shut.
func (p Pod) contested(notice reclaim.Notice) bool { return notice.SeenAt.Sub(p.rivalAt) < rivalry }

func (p Pod) turn(notice reclaim.Notice) time.Duration {
	if p.contested(notice) {
		return contestedTurn
	}
	return turn
}

func (p Pod) backstop(notice reclaim.Notice) time.Duration {
	if p.contested(notice) {
		return time.Duration(float64(contestedBackstop) * (1 + p.draw(notice.SeenAt.Time)))
	}
	return backstop
}

// draw is a number from 0 to 1, which is the same each time for one pod and occasion.
func (p Pod) draw(occasion time.Time) float64 {
	sum := sha256.Sum256(binary.BigEndian.AppendUint64([]byte(p.UID), uint64(occasion.UnixNano())))
	return float64(binary.BigEndian.Uint32(sum[:])) / math.MaxUint32
}

// drawnMoment is when a pod may ask for a disruption that pods of other nodes may want too.
//
// Each pod draws a place among all the budget's pods. As many places as there are disruptions ask at once, and with
// each stride e times as many have asked. So the first comes soon however few are waiting, and the others see the
// budget shut before their moment: with a stride of twice the round trip, about 1.6 requests are sent for each disruption.
func (r *round) drawnMoment(pod Pod) time.Time {
	budget := r.budgets[pod.budget().UID]
	healthy := budget.seen.Status.CurrentHealthy
	place := pod.draw(budget.openedAt) * float64(healthy)
	strides := math.Log(max(1, place/float64(budget.seen.Status.DisruptionsAllowed)))
	needed := max(2*r.roundTrip, min(time.Duration(healthy)*stridePerPod, crowdedStride))
	// Near the deadline, a wasted request costs less than a wait.
	stride := max(shortestStride, min(needed, longestStride, r.notice.Deadline.Sub(r.now)/20))
	return budget.openedAt.Add(time.Duration(strides * float64(stride)))
}
