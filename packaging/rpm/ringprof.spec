# Packs a tree from packaging/portable/stage. The script `build` beside this file defines the missing macros.

# The rpm of RHEL 8 reads gzip, and one in FIPS mode insists on SHA-256.
%global _binary_payload w6.gzdio
%global _binary_filedigest_algorithm 8
# The tree is stripped already, and may be for another processor.
%global __os_install_post %{nil}
%global _build_id_links none
%global _buildhost reproducible
%global use_source_date_epoch_as_buildtime 1
%global clamp_mtime_to_source_date_epoch 1
# The agent is no library to link with.
%global __provides_exclude_from ^/usr/lib/ringprof/

Name: ringprof
Version: %{release_version}
Release: 1
Summary: %{one_line}
License: Apache-2.0 AND LGPL-2.1-or-later AND LGPL-3.0-or-later AND BSD-2-Clause AND BSD-3-Clause AND MIT AND NCSA AND Zlib
Group: Development/Tools
Packager: %{maintainer}
# It is loaded at its first use, so rpm cannot find this out.
Requires: libcurl.so.4()(64bit)
Recommends: ca-certificates

%description
%(cat %{_sourcedir}/description.txt)

%install
cp -a %{tree}/. %{buildroot}
gzip -9 --no-name %{buildroot}/usr/share/man/man?/*
# rpm finds the dependencies of executable files only.
chmod 755 %{buildroot}/usr/lib/ringprof/libringprof.so
mkdir -p %{buildroot}/usr/share/licenses/ringprof
mv %{buildroot}/usr/share/doc/ringprof/LICENSE %{buildroot}/usr/share/doc/ringprof/NOTICES \
    %{buildroot}/usr/share/licenses/ringprof/

%preun
%(cat %{_sourcedir}/removal-warning.sh)
[ "$1" != 0 ] || warn_of_removal >&2

%files
/usr/bin/ringprof
/usr/lib/ringprof
/usr/share/ringprof
/usr/share/bash-completion/completions/ringprof
/usr/share/fish/vendor_completions.d/ringprof.fish
/usr/share/zsh/site-functions/_ringprof
%doc /usr/share/man/man?/*
%doc /usr/share/doc/ringprof
%license /usr/share/licenses/ringprof
%dir /etc/ringprof
%config(noreplace) /etc/ringprof/ringprof.conf
%dir %attr(1777, root, root) /var/lib/ringprof

%changelog
* %{release_date} %{maintainer} - %{release_version}-1
- Release %{release_version}.
