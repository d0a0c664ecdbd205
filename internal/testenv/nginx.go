package testenv

// NginxMain is what surrounds a server block, which takes the place of its %s. Every path is
// inside the prefix, and the log tells when nginx has started.
const NginxMain = `
daemon off;
master_process off;
pid nginx.pid;
error_log stderr notice;
events {}
http {
	access_log off;
	client_body_temp_path body;
	proxy_temp_path proxy;
	fastcgi_temp_path fastcgi;
	uwsgi_temp_path uwsgi;
	scgi_temp_path scgi;
	%s
}
`
