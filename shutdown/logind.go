package shutdown

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/godbus/dbus/v5"
)

const (
	busName            = "org.freedesktop.DBus"
	nameOwnerChanged   = busName + ".NameOwnerChanged"
	logindName         = "org.freedesktop.login1"
	logindPath         = "/org/freedesktop/login1"
	manager            = logindName + ".Manager"
	prepareForShutdown = manager + ".PrepareForShutdown"

	callTimeout = 3 * time.Second
)

var (
	errNoLogind   = errors.New("systemd-logind is not running, so a shutdown would go unseen; start it on the node")
	errLockDenied = errors.New("logind denied the agent a delay lock, so a shutdown may end before it is recorded; run the agent as uid 0")
	errLockFailed = errors.New("logind could not give the agent a delay lock, so a shutdown may end before it is recorded")
	errUnderWay   = errors.New("a shutdown is under way")
)

func errNoBus(socket string) error {
	return fmt.Errorf("the system bus does not answer on %s, so a shutdown would go unseen; "+
		"check that the node runs D-Bus, that its /run is mounted, and that AppArmor or SELinux lets the agent connect", socket)
}

// bus is a connection to the node's system bus.
type bus struct {
	socket string
	conn   *dbus.Conn
	// close also happens when the context given to connect ends.
	close context.CancelFunc
}

func connect(ctx context.Context, socket string) (*bus, error) {
	ctx, cancel := context.WithCancel(ctx)
	// The handshake has no timeout of its own.
	defer time.AfterFunc(callTimeout, cancel).Stop()
	conn, err := dbus.Connect("unix:path="+dbus.EscapeBusAddressValue(socket),
		dbus.WithContext(ctx),
		dbus.WithAuth(dbus.AuthExternal(strconv.Itoa(os.Geteuid()))),
		dbus.WithSignalHandler(dbus.NewSequentialSignalHandler()),
	)
	if err != nil {
		cancel()
		return nil, errNoBus(socket)
	}
	return &bus{socket, conn, cancel}, nil
}

// subscribe returns a channel of logind's shutdowns, starts and stops, which closes with the connection.
func (b *bus) subscribe(ctx context.Context) (<-chan *dbus.Signal, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	signals := make(chan *dbus.Signal)
	b.conn.Signal(signals)
	for _, match := range [][]dbus.MatchOption{
		{dbus.WithMatchSender(logindName), dbus.WithMatchInterface(manager), dbus.WithMatchMember("PrepareForShutdown")},
		{dbus.WithMatchSender(busName), dbus.WithMatchMember("NameOwnerChanged"), dbus.WithMatchArg(0, logindName)},
	} {
		if err := b.conn.AddMatchSignalContext(ctx, match...); err != nil {
			return nil, b.explain(err)
		}
	}
	return signals, nil
}

// call never starts logind: an observer leaves the node's services as they are.
func (b *bus) call[Reply any](ctx context.Context, object dbus.BusObject, method string, arguments ...any) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var reply Reply
	if err := object.CallWithContext(ctx, method, dbus.FlagNoAutoStart, arguments...).Store(&reply); err != nil {
		return reply, b.explain(err)
	}
	return reply, nil
}

func (b *bus) logind() dbus.BusObject { return b.conn.Object(logindName, logindPath) }

func (b *bus) logindOwner(ctx context.Context) (string, error) {
	return b.call[string](ctx, b.conn.BusObject(), busName+".GetNameOwner", logindName)
}

func (b *bus) property[Value bool | uint64](ctx context.Context, name string) (Value, error) {
	return b.call[Value](ctx, b.logind(), busName+".Properties.Get", manager, name)
}

// inhibit takes a delay lock, which lasts until the file is closed.
func (b *bus) inhibit(ctx context.Context) (*os.File, error) {
	fd, err := b.call[dbus.UnixFD](ctx, b.logind(), manager+".Inhibit",
		"shutdown", "lastcall", "Recording how this node's containers end", "delay")
	var refusal dbus.Error
	switch {
	case err == nil:
		return os.NewFile(uintptr(fd), "logind delay lock"), nil
	case !errors.As(err, &refusal):
		return nil, err
	case refusal.Name == busName+".Error.AccessDenied", refusal.Name == busName+".Error.InteractiveAuthorizationRequired":
		return nil, errLockDenied
	default:
		return nil, fmt.Errorf("%w (%w); see `journalctl -u systemd-logind` on the node", errLockFailed, refusal)
	}
}

// inhibitor is an entry of ListInhibitors.
type inhibitor struct {
	What, Who, Why, Mode string
	UID, PID             uint32
}

func (b *bus) inhibitors(ctx context.Context) ([]inhibitor, error) {
	return b.call[[]inhibitor](ctx, b.logind(), manager+".ListInhibitors")
}

func (b *bus) explain(err error) error {
	var refusal dbus.Error
	switch {
	case !errors.As(err, &refusal) && !b.conn.Connected():
		return errNoBus(b.socket)
	case refusal.Name == busName+".Error.NameHasNoOwner", refusal.Name == busName+".Error.ServiceUnknown":
		return errNoLogind
	case refusal.Name == logindName+".OperationInProgress":
		return errUnderWay
	default:
		return fmt.Errorf("asking systemd-logind failed (%w); see `journalctl -u systemd-logind -u dbus` on the node", err)
	}
}
