package drain

import (
	"encoding/json"
	"testing"

	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

func withoutOwner(p *Pod) { p.OwnerReferences = nil }

// ownedByJob takes the Job as JSON, or "null" for one that has not been read.
func ownedByJob(t *testing.T, job string) edit {
	return func(p *Pod) {
		ownedBy("Job")(p)
		p.OwnerReferences[0].APIVersion = "batch/v1"
		if err := json.Unmarshal([]byte(job), &p.Job); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAPodWithNoOwnerIsEvictedOnlyIfItCannotSurvive(t *testing.T) {
	for action, expected := range map[reclaim.Action]string{
		reclaim.ActionTerminate: "evict bare, evict owned", reclaim.ActionStop: "evict bare, evict owned",
		reclaim.ActionReboot: "evict owned", reclaim.ActionRedeploy: "evict owned",
		reclaim.ActionHibernate: "evict owned", reclaim.ActionRebalance: "evict owned",
	} {
		notice := noticeOf(120)
		notice.Action = action
		newScript(t, notice, false).expect(0, expected, podNamed("bare", withoutOwner), podNamed("owned"))
	}
}

func TestAPreservedPodDoesNotDelayACriticalOne(t *testing.T) {
	drill := noticeOf(120)
	drill.Drill = "rehearsal"
	newScript(t, drill, false).expect(0, "evict mount", podNamed("bare", withoutOwner), podNamed("mount", critical))
}

func TestAJobsPodsArePreservedIfTheirEvictionCouldFailIt(t *testing.T) {
	const onDisruption = `"onPodConditions":[{"type":"DisruptionTarget","status":"True"}]`
	const ignore = `{"action":"Ignore",` + onDisruption + `}`
	for job, isPreserved := range map[string]bool{
		`null`:                        true,
		`{"spec":{"backoffLimit":0}}`: true,
		`{"spec":{"backoffLimit":1}}`: true,
		`{"spec":{"backoffLimit":2}}`: false,
		`{"spec":{"backoffLimit":6},"status":{"failed":5}}`:                                                                 true,
		`{"spec":{"backoffLimit":2147483647,"backoffLimitPerIndex":0}}`:                                                     true,
		`{"spec":{"backoffLimit":2147483647,"backoffLimitPerIndex":1}}`:                                                     false,
		`{"spec":{"backoffLimit":0,"podFailurePolicy":{"rules":[` + ignore + `]}}}`:                                         false,
		`{"spec":{"backoffLimit":6,"podFailurePolicy":{"rules":[{"action":"FailJob",` + onDisruption + `}]}}}`:              true,
		`{"spec":{"backoffLimit":6,"podFailurePolicy":{"rules":[{"action":"FailJob","onExitCodes":{}},` + ignore + `]}}}`:   true,
		`{"spec":{"backoffLimit":0,"podFailurePolicy":{"rules":[{"action":"Count",` + onDisruption + `},` + ignore + `]}}}`: true,
	} {
		preserved := FindPreserved([]Pod{podNamed("a", ownedByJob(t, job)), podNamed("b", ownedByJob(t, job))})
		if (preserved["a"] == reclaim.StayJobWouldFail) != isPreserved || preserved["a"] != preserved["b"] {
			t.Errorf("%s: got %v, expected preserved: %t", job, preserved, isPreserved)
		}
	}
}

func TestAPodThatOptsOutIsNotAlsoPreserved(t *testing.T) {
	if preserved := FindPreserved([]Pod{podNamed("bare", withoutOwner, annotation(kube.EvictAnnotation, "never"))}); len(preserved) > 0 {
		t.Errorf("got %v", preserved)
	}
}
