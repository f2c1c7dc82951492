package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state"
)

// guardFlags say which policy applies where, and which store keeps the records.
type guardFlags struct {
	policy, workspace, store string
	server, keyFile          string
	// preset is what a policy without `extends` starts from. Empty is the default preset.
	preset policy.Preset
	// createsStore is for the commands with which a new database is set up, and needsStore
	// for those that mustn't even make a new file.
	createsStore, needsStore bool
	// remembersPolicy is for the commands that guard an agent, as opposed to trying a policy out.
	remembersPolicy bool
}

func (f *guardFlags) addPolicy(command *cobra.Command) {
	command.PersistentFlags().StringVar(&f.policy, "policy", "",
		"policy `file` (default: TRILOCK_POLICY, the user's config folder, the built-in preset)")
}

func (f *guardFlags) addWorkspace(command *cobra.Command) {
	command.PersistentFlags().StringVar(&f.workspace, "workspace", "", "project `folder` (default: the current one)")
}

func (f *guardFlags) addStore(command *cobra.Command) {
	command.PersistentFlags().StringVar(&f.store, "store", "", "`file` or postgres:// URL (default: TRILOCK_STORE, the user's state folder)")
}

func (f *guardFlags) addServer(command *cobra.Command) {
	command.PersistentFlags().StringVar(&f.server, "server", "", "take policy, audit and approvals from the trilock serve at this `URL`")
	command.PersistentFlags().StringVar(&f.keyFile, "key-file", "", "the `file` that holds this agent's key for --server")
}

func (f *guardFlags) addAll(command *cobra.Command) {
	f.addPolicy(command)
	f.addWorkspace(command)
	f.addStore(command)
}

func (f *guardFlags) loadPolicy() (*engine.Policy, error) {
	loaded, err := engine.LoadPolicy(f.policy, cmp.Or(f.preset, policy.Default))
	if err == nil {
		f.warnOfUnusedPolicy(loaded)
	}
	return loaded, err
}

func (f *guardFlags) warnOfUnusedPolicy(loaded *engine.Policy) {
	if f.policy != "" || os.Getenv("TRILOCK_POLICY") != "" || !isTerminal(os.Stderr) {
		return
	}
	used, _ := os.Stat(loaded.File())
	for _, name := range []string{policy.FileName, "trilock.yml"} {
		if here, err := os.Stat(name); err == nil && !os.SameFile(here, used) {
			fmt.Fprintf(os.Stderr, "trilock: using %s. The %s here is loaded only with --policy %[2]s.\n", loaded.Source(), name)
		}
	}
}

// newGuard returns the guard that the flags describe. options need no Workspace or Store.
func (f *guardFlags) newGuard(options engine.Options) (*engine.Guard, error) {
	options.Workspace, options.Store = cmp.Or(options.Workspace, f.workspace), cmp.Or(options.Store, f.store)
	options.AlertCourier, _ = os.Executable() // without it, Close delivers them
	switch {
	case (f.server == "") != (f.keyFile == ""):
		return nil, errors.New("--server and --key-file go together")
	case f.server != "" && f.policy != "":
		return nil, errors.New("with --server the policy is the server's; leave out --policy")
	case f.server != "":
		return engine.Dial(context.Background(), f.server, f.keyFile, options)
	}
	options.RemembersPolicy = f.remembersPolicy
	guard, err := engine.Open(f.policy, cmp.Or(f.preset, policy.Default), options)
	if err == nil {
		f.warnOfUnusedPolicy(guard.Policy())
	}
	return guard, err
}

// withGuard runs use with a new guard, and closes it.
func (f *guardFlags) withGuard(options engine.Options, use func(*engine.Guard) error) error {
	guard, err := f.newGuard(options)
	if err != nil {
		return err
	}
	return errors.Join(use(guard), guard.Close())
}

func (f *guardFlags) storeLocation() string { return cmp.Or(f.store, os.Getenv("TRILOCK_STORE")) }

// withStore runs use with the store alone, and closes it.
func (f *guardFlags) withStore(use func(*state.Store) error) error {
	location := f.storeLocation()
	// In the wrong database, `pause` would make a new store and seem to succeed.
	if f.needsStore || strings.Contains(location, "://") && !f.createsStore {
		if err := state.Exists(location); err != nil {
			return err
		}
	}
	store, err := state.Open(location)
	if err != nil {
		return err
	}
	return errors.Join(use(store), store.Close())
}
