# SPDX-License-Identifier: GPL-2.0-only
obj-y := device.o faults.o gadgets.o leftovers.o network.o owners.o probe.o
obj-y += sandbox.o sockets.o tables.o targets.o

# One gadget replaces its own return address.
OBJECT_FILES_NON_STANDARD_gadgets.o := y
