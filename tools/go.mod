module github.com/lastcall-dev/lastcall/tools

go 1.27.0

tool github.com/cilium/ebpf/cmd/bpf2go

require (
	github.com/cilium/ebpf v0.22.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
)
