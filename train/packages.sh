#!/bin/sh
# Unpack ordinary text for the trainer: sh train/packages.sh FOLDER
# It needs Debian 12, Go and npm. Nothing is installed or run.
set -eu
mkdir -p "$1"
cd "$1"

unpack() {
	folder=$1
	shift
	mkdir -p "$folder"
	(cd "$folder" && apt-get download "$@" && for deb in *.deb; do dpkg -x "$deb" . && rm "$deb"; done)
}

unpack manuals python3.11-doc git-doc
find manuals -name '*.html' -delete # their sources are there too
unpack chinese debian-reference-zh-cn maint-guide-zh-cn debian-faq-zh-cn libreoffice-help-zh-cn fortunes-zh
unpack python libpython3.11-stdlib python3-django python3-pip python3-sphinx python3-twisted
mkdir translations
(cd python && find . -name '*.po' -exec cp --parents -t ../translations {} +)
find python -name '*.po' -delete
unpack sayings fortunes fortunes-min
cp -R "$(go env GOROOT)/src" go
rm -r go/[d-o]* go/t* # the benchmark scans these
npm install --prefix javascript --ignore-scripts --no-audit --no-fund --legacy-peer-deps \
	react-scripts@5.0.1 fastify@5.2.1 mocha@11.1.0 openai@4.85.0 pm2@5.4.3
mkdir markdown
(cd javascript && find . -name '*.md' -exec cp --parents -t ../markdown {} + && find . -name '*.md' -delete)
