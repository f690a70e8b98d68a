# Installing and packaging. PREFIX and DESTDIR work as usual.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX)),/etc,$(PREFIX)/etc)
UNITDIR ?= $(PREFIX)/lib/systemd/system
DOCDIR ?= $(PREFIX)/share/doc/ruld
SETUP := $(PREFIX)/libexec/ruld/setup
SETTINGS := $(SYSCONFDIR)/ruld/ruld.conf
FILL_IN := sed -e 's|@BINDIR@|$(BINDIR)|g; s|@SYSCONFDIR@|$(SYSCONFDIR)|g'

.PHONY: install uninstall deb

install: $(BUILD)/ruld
	install -D -m 0755 $< $(DESTDIR)$(BINDIR)/ruld
	install -D -m 0644 docs/ruld.1 $(DESTDIR)$(PREFIX)/share/man/man1/ruld.1
	install -D -m 0644 systemd/ruld.sysusers $(DESTDIR)$(PREFIX)/lib/sysusers.d/ruld.conf
	$(FILL_IN) systemd/ruld.service | install -D -m 0644 /dev/stdin $(DESTDIR)$(UNITDIR)/ruld.service
	$(FILL_IN) systemd/setup | install -D -m 0755 /dev/stdin $(DESTDIR)$(SETUP)
	for file in README.md CHANGELOG.md $$(find docs conf -type f ! -name ruld.1); do \
		install -D -m 0644 $$file $(DESTDIR)$(DOCDIR)/$$file; done
	[ -e $(DESTDIR)$(SETTINGS) ] || \
		sed -e 's|^#data = .*|data = /var/lib/ruld|' \
			-e 's|^#tokens_file = .*|tokens_file = $(SYSCONFDIR)/ruld/tokens|' conf/ruld.conf | \
		install -D -m 0644 /dev/stdin $(DESTDIR)$(SETTINGS)
	@echo "To run it as a service: sudo $(SETUP) && sudo systemctl enable --now ruld"

# Settings, tokens and data stay.
uninstall:
	$(RM) $(DESTDIR)$(BINDIR)/ruld $(DESTDIR)$(PREFIX)/share/man/man1/ruld.1 \
		$(DESTDIR)$(PREFIX)/lib/sysusers.d/ruld.conf $(DESTDIR)$(UNITDIR)/ruld.service
	$(RM) -r $(DESTDIR)$(dir $(SETUP)) $(DESTDIR)$(DOCDIR)

deb:
	@.ci/need $(BUILD_PACKAGES) dpkg-dev
	@$(MAKE) --no-print-directory -j$(JOBS) all
	$(RM) -r $(BUILD)/package
	@$(MAKE) -s install DESTDIR=$(BUILD)/package PREFIX=/usr UNITDIR=/lib/systemd/system >/dev/null
	systemd/debian/build $(BUILD)/package $(BUILD)
