# The browsers that the console's tests drive.
apt_install chromium chromium-driver firefox-esr
