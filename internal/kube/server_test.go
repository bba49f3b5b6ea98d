package kube

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

// wire is a network in memory, so that a real HTTP/2 client and server can run under synctest.
type wire struct {
	accepted chan net.Conn
	dials    atomic.Int64
	// cut makes dials time out. dead is the number of the last connection on which nothing arrives any more.
	cut  atomic.Bool
	dead atomic.Int64
	// handshake is how long the server takes to turn to a new connection.
	handshake atomic.Int64
}

func (w *wire) Accept() (net.Conn, error) {
	if conn, open := <-w.accepted; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (w *wire) Close() error   { close(w.accepted); return nil }
func (w *wire) Addr() net.Addr { return &net.UnixAddr{Name: "wire"} }

func (w *wire) dial(context.Context, string, string) (net.Conn, error) {
	number := w.dials.Add(1)
	if w.cut.Load() {
		time.Sleep(networkTimeout)
		return nil, os.ErrDeadlineExceeded
	}
	near, far := net.Pipe()
	time.AfterFunc(time.Duration(w.handshake.Load()), func() { w.accepted <- far })
	return lossy{near, func() bool { return number <= w.dead.Load() }}, nil
}

type lossy struct {
	net.Conn
	dead func() bool
}

func (c lossy) Write(data []byte) (int, error) {
	if c.dead() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

// serve answers /livez itself.
func serve(t *testing.T, handle http.HandlerFunc) (*Client, *wire) {
	w := &wire{accepted: make(chan net.Conn)}
	mux := http.NewServeMux()
	mux.HandleFunc("/livez", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/", handle)
	server := &httptest.Server{Listener: w, EnableHTTP2: true, Config: &http.Server{Handler: mux, ErrorLog: log.New(io.Discard, "", 0)}}
	server.StartTLS()
	client, err := New(&rest.Config{Host: "https://wire.test", Dial: w.dial, Proxy: http.ProxyURL(nil), Insecure: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		time.Sleep(time.Minute)
		client.link.dialer.CloseAll()
		_ = server.Config.Close()
	})
	return client, w
}
