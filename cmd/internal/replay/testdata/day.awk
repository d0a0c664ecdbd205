# Writes the log that docs/replay.md measures: one day in the combined format, with 10,000 clients.
#
#	awk -v lines=1000000 -f day.awk >access.log
BEGIN {
	agent = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
	for (i = 0; i < lines; i++) {
		t = int(i * 86400 / lines)
		c = int(10000 * rand() ^ 3)
		printf "10.0.%d.%d - - [01/Mar/2026:%02d:%02d:%02d +0000] \"GET /api/items/%d HTTP/1.1\" 200 5120 \"-\" \"%s\"\n",
			c / 256, c % 256, t / 3600, t / 60 % 60, t % 60, 1000 * rand(), agent
	}
}
