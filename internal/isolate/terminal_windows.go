package isolate

// WithTerminal lets the command share the user's console, if input and output are that.
func WithTerminal(streams Streams) (_ Streams, restore func(), err error) {
	streams.Terminal = IsTerminal(streams.Stdin) && IsTerminal(streams.Stdout)
	return streams, func() {}, nil
}
