package redact

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
)

// random makes the body of a fake token, so that no file holds a whole one.
func random(length int, alphabet string) string {
	source := rand.New(rand.NewPCG(uint64(length), uint64(len(alphabet))))
	out := make([]byte, length)
	for i := range out {
		out[i] = alphabet[source.IntN(len(alphabet))]
	}
	return string(out)
}

const (
	mixed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	hex   = "0123456789abcdef"
	begin = "-----BEGIN " + "PRIVATE KEY-----"
	end   = "-----END " + "PRIVATE KEY-----"
)

// fill puts fake values into an example.
var fill = strings.NewReplacer(
	"$pw", "Tr0ub"+"4dor9x",
	"$key", random(32, mixed),
	"$hex", random(32, hex),
	"$gh", "ghp"+"_"+random(36, mixed),
	"$jwt", "ey"+"JhbGciOiJub25lIn0.ey"+"JhIjoxfQ."+random(43, mixed),
	"$begin", begin, "$end", end, "$line", random(64, mixed+"+/"),
	"$mobile", "139"+"12345678",
	"$card", "4012"+"888888881881",
	"$resident", "11010519491231"+"002X",
).Replace

// In an example, ‹kind|text› is what must be hidden. All the rest must stay.
var examples = []string{
	`{"password": ["‹password|Xk9mQ2vL8pz›", "‹password|p4ssw0rd-Two›"], "n": ["kept-1x"]}`,
	`{"password": ["is too short"], "token": []}`,
	// Tokens.
	"use ‹github-token|$gh›.", "令牌‹github-token|$gh›已失效", "x.‹github-token|$gh›", "a%3D‹github-token|$gh›", `one\n‹github-token|$gh›`,
	"\x1b[1;32m‹github-token|$gh›\x1b[0m", "GITHUB_TOKEN=‹github-token|$gh›", "(‹jwt|$jwt›)", "‹api-key|sk-$hex›",
	"‹zhipu-key|$hex." + random(16, mixed) + "›", "‹alibaba-key|LTAI" + random(20, mixed) + "›", "‹tencent-key|AKID$key›",
	"‹baidu-key|bce-v3/ALTAK-" + random(21, mixed) + "/" + random(40, hex) + "›",
	"https://api.telegram.org/bot‹telegram-token|123456789:AA" + random(33, mixed) + "›/getMe",
	"https://hooks.slack.com/services/‹webhook-secret|T01/B02/$key›",
	"https://open.feishu.cn/open-apis/bot/v2/hook/‹webhook-secret|$hex›",
	"https://oapi.dingtalk.com/robot/send?access_token=‹token|$hex$hex›&a=1",
	"https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=‹token|$hex›",
	"sk-learn-contrib-is-a-set-of-packages", "hf_hub_download_with_a_long_name_for_it", "ghp_" + strings.Repeat("x", 36), "npm_config_registry",
	"‹azure-secret|ab_8Q~" + random(20, mixed) + "~" + random(13, mixed) + "›.", "‹openshift-token|sha256~" + random(43, mixed) + "›", "HEAD~2 sha256~short",
	"‹airtable-token|pat" + random(14, mixed) + ".$hex$hex›", "‹circleci-token|CCIPAT_" + random(22, mixed) + "_" + random(40, hex) + "›",
	"‹stripe-key|sk_prod_$key›", "‹nuget-key|oy2" + random(43, hex) + "›", "‹grafana-token|eyJrIjoi$key$key$key›", "‹square-token|EAAA" + random(60, mixed) + "›",
	"https://acme.webhook.office.com/webhookb2/‹webhook-secret|$hex@$hex/IncomingWebhook/$hex› fired",

	"‹token|acme_pat_$key›", "acme_token_cache_for_the_current_session_id", "app-$hex.js", "‹azure-key|" + random(52, mixed) + "JQQJ" + "99" + random(26, mixed) + "›",

	// Passwords by their place.
	"jdbc:oracle:thin:app/‹password|$pw›@db:1521:shop", "jdbc:oracle:thin:@//db:1521/shop", "mongosh -u app -p ‹password|$pw›", "keytool -storepass ‹password|$pw›",
	`get(url, auth=("ann", "‹password|$pw›"))`, `r.SetBasicAuth(name, "‹password|$pw›")`, `auth=(user, password)`, `auth=("user", "pass")`,
	"| password | ‹password|$pw› |", "| password | string | required |", "邮箱授权码：‹password|$pw›，请保管", "授权码已过期",

	// Addresses with passwords.
	"redis://:‹password|$pw›@cache:6379/0", "mysql://root:‹password|p/w#1@x›@db/shop", `https:\/\/ci:‹password|$pw›@example.com\/a`,
	"https://‹token|$gh›@example.com/a.git", "https://x-access-token:‹password|$gh›@example.com", "ssh://deploy@build.example.com/a",
	"postgres://app:${PASS}@db.example.com", "postgres://user:password@db.example.com", "http://localhost:8080/@scope/name", "postgres://u:<password>@db.example.com/x",
	"root:‹password|$pw›@tcp(db:3306)/shop", "https://example.com/?next=1&api_key=‹api-key|$key›&a=1",

	// Settings.
	"DB_PASSWORD=‹password|sunshine›", "DB_PASSWORD=‹password|sunshine›, ask me", "Config(DB_PASSWORD=entered, a=1)", "DB_PASS=‹password|$pw› ./run", "PGPASSWORD=‹password|$pw› psql", "API_KEY_2=‹api-key|$key›", "DB_PASSWORD_PROD=‹password|$pw›",
	"password: ‹password|$pw› # old", "POSTGRES_PASSWORD: ‹password|postgres›\r\n", "password = ‹password|hunter2›", "password: '‹password|it is \"ours\" 42›'",
	`{"password": "‹password|a\"b\\›", "n": 1}`, `{"password":"‹password|,odd›"}`, `{'passwd': '‹password|letmein›'}`, `"clientSecret": "‹secret|my-own-words›"`,
	"<password>‹password|$pw›</password>", `<add key="ApiKey" value="‹api-key|$key›"/>`, "- name: DB_PASSWORD\n  value: ‹password|$pw›",
	`{"name":"API_TOKEN","value":"‹token|$key›"}`, "password: |\n  ‹password|$pw›\nport: 1", `password: str = "‹password|$pw›"`, `password := "‹password|$pw›"`,
	`'password' => '‹password|$pw›',`, `conn.setPassword("‹password|$pw›");`, `h.Set("X-Api-Key", "‹api-key|$key›")`, `env["API_KEY"] = "‹api-key|$key›"`,
	"Server=db;User Id=sa;Password=‹password|$pw›;Encrypt=true", "AccountName=a;AccountKey=‹api-key|$line==›;EndpointSuffix=b", "Uid=a;Pwd=‹password|$pw›;",
	"aws_secret_access_key = ‹api-key|$line›", "//registry.example.com/:_authToken=‹token|$key›", `"auth": "‹token|$key›"`, "AMAP_KEY=‹api-key|$hex›",
	"client-key-data: ‹api-key|$line›", "SECRET_KEY = '‹api-key|a9(x)!k2#m$z@4_b+7w›'", "JWT_SECRET=‹secret|plainwordsonly›", "appsecret=‹secret|$hex›",
	"password: ‹password|hqZvKwpx›", "apiKey: '‹api-key|wjQzkTvxLm›'", "<password>‹password|BlueKettle›</password>", "login --password ‹password|kettles›",
	"PASSWORD=‹password|a&b;c(9›", "password: ‹password|P@ssw0rd!›", "password=‹password|Summer2024›", "db.password=‹password|123456›", "secret_key_base: ‹api-key|$hex›",
	"run --password ‹password|$pw› --fast", "run --token=‹token|$key›", "mysql -uroot -p‹password|$pw› shop", "curl -u ann:‹password|$pw› https://example.com",
	"sshpass -p '‹password|$pw›' ssh host", "redis-cli -a ‹password|$pw› ping", "machine a login b password ‹password|$pw›", "requirepass ‹password|$pw›", "ENV API_TOKEN ‹token|$key›",
	"CREATE USER a IDENTIFIED BY '‹password|letmein›';", "ALTER ROLE a PASSWORD '‹password|letmein›';", "my password is ‹password|$pw›.", "API key: ‹api-key|$key›", "**Password:** ‹password|$pw›",
	"-H 'Authorization: Bearer ‹token|$key›'", "authorization: token ‹token|$hex›", `"Authorization": "Basic ‹token|dXNlcjpwYXNz›"`, "Authorization: ‹token|$key›", "with Bearer ‹token|$key› set",
	"Cookie: theme=dark; sid=‹cookie|$key›; lang=en", "Cookie: _ga=‹cookie|GA1.2.1234567›; session=‹cookie|$key›", "Set-Cookie: id=‹cookie|$hex›; Path=/",
	"密码是‹password|abc12345›，别外传", "密码：‹password|123456›", "口令改为 ‹password|$pw›", "密钥为‹secret|$hex›。", `{"密码": "‹password|$pw›"}`, `\u5bc6\u7801\uff1a‹password|$pw›`,
	"\ufeffPASSWORD=‹password|$pw›", "password：‹password|$pw›，好", "WIFI密码 ‹password|88886666›",

	`password = """‹password|$pw›"""`, "password: !!str ‹password|$pw›", "password:\n  ‹password|$pw›\nport: 1", "password: '‹password|it''s-$pw›'", "password: ‹password|admin›\n",
	"DB_PASSWORD: ‹password|my_own_word›\n", `char password[] = "‹password|$pw›";`, "process.env.DB_PASSWORD || '‹password|$pw›';", "[password] => ‹password|$pw›\n",
	"<Password>\n  ‹password|$pw›\n</Password>", `<w:Password Type="Text">‹password|$pw›</w:Password>`, `<entry key="password">‹password|$pw›</entry>`, "<key>Password</key>\n<string>‹password|$pw›</string>",
	`smtp.login("ann", "‹password|$pw›")`, `getConnection(url, "root", "‹password|$pw›")`, "machine a.test\n login ann\n password ‹password|kettles›\n", "bindpw ‹password|$pw›",
	"the password for admin is ‹password|$pw›.", "set the password to ‹password|$pw› today", "Root Token: ‹token|s.$key›", "REDIS_AUTH=‹password|$pw›", "X-Functions-Key: ‹api-key|$key›",
	`{"kty":"EC","x":"$key$key","d":"‹private-key|$key$key›"}`, `mnemonic: "‹private-key|` + strings.Repeat("kettle ", 11) + `roof›"`, "Authorization: Acme-Key ‹token|$key›",
	"密码【‹password|$pw›】", "密码已被重置为‹password|$pw›了", "密　码：‹password|$pw›", "密码如下：\n‹password|$pw›", "密码（必填）：‹password|$pw›",

	// Command lines.
	"sqlcmd -U sa -P '‹password|$pw›'", "ldapsearch -x -w ‹password|$pw› -b dc=a", "7z a -p‹password|$pw› a.7z", "smbclient //a/b -U ann%‹password|$pw›", "curl -su ann:‹password|$pw› a.test",
	"curl -u ‹token|$key›: a.test", "curl -b 'sid=‹cookie|$key›' a.test", "echo ‹password|$pw› | sudo -S id", "echo 'root:‹password|$pw›' | chpasswd", "sqlplus app/‹password|$pw›@shop",
	"ConvertTo-SecureString '‹password|$pw›' -AsPlainText", "echo build2024 | tee a", "mysql -u root -p shop2024", "grep -P build2024 a", "docker run -u 1000:1000 app",

	// Tables.
	"\nuser,password,role\nann,‹password|$pw›,admin\nbo,‹password|kettles›,user\nthat is all", "\nid;api_key\r\n1;‹api-key|$key›\r\n2;\r\n3;‹api-key|$hex›\r\n\r\n", "\nuser\tpassword\nann\t‹password|$pw›\n\n",
	"\n\"user\",\"password\"\n\"a,b\",\"‹password|x,\"\"$pw›\"\n\n", "\n| user | password |\n|---|---|\n| ann | ‹password|$pw› |\n| bo | (see the vault) |\n\n", "\n用户名,密码\nann,‹password|$pw›\n\n",
	"\nKey ID,Secret access key\nfirst,‹api-key|$line›\n\n", "\npassword,token\n‹password|$pw›,‹token|$key›\n\n", "\ndb.test:5432:shop:app:‹password|$pw›\n", "\n*:*:*:app:‹password|kettles›\n",
	"\nuser, password, role\nand so on, version2, done\n", "\npassword,string\nusername,string\n\n", "\n| password | string |\n| username | string |\n", "\nuser,password\nthree,cells,here1\n",
	"[\"user\",\"password\"\n,123456]", "\nOn Unix, the variable PWD\nnames it, and is absolute\n", "a.py:5012:handler:user:not_found\n",

	// Code, names and prose.
	"--- PASS: TestParse2 (0.01s)", "\n\tflowPassword\n\tflowOAuth2Code\n", "let{accessToken:e,userId:t}=(0,a.Z)()", `"Bearer "+testToken4Xq9z2 {`, "convert password to UTF-16LE",
	"password: String!", "SET password = :password1", "API_KEY=sk-ant-api03-...", "API_KEY=sk-ant-api03-xxxx", "password: hashed_password\n",
	"password:\n  type: string", `<string name="password">Passwort</string>`, "login <password> [options]", "smtp.login(user, password)", `{"d":"$hex$hex"}`, "X-Idempotency-Key: $hex",
	"password = get_password()", "password=password,", "Password: cfg.Password,", "password: string;", "password: Optional[str] = None", "password: newPassword\n",
	"self.token = token", "apiKey: process.env.API_KEY,", `if password == "":`, "token = lexer.next_token()", "private_key = Ed25519PrivateKey.generate()",
	`HeaderAPIKey = "X-Api-Key"`, `"password": "Enter your password"`, `"password": "请输入密码"`, `{"password": null, "token": ""}`, `{"hint":"password: ","n":12345}`,
	"password: $DB_PASSWORD", "password: {{ vault_password }}", "token: ${{ secrets.TOKEN }}", "PASSWORD=$(cat file)", "password=%s", "PASSWORD=********", "api_key: YOUR_API_KEY",
	"PWD=/home/ann", "password_file: /run/secrets/db", "private_key: ./keys/server2048.pem", "secretName: tls-cert-2024", "secret: my-tls-cert", "ErrBadPassword = 1819",
	"ATTR_PASSWORD = 0x115", `"password": "\u8bf7\u8f93\u5165"`,
	"nextPageToken: $key", "cache_key: $hex", `"key": "$hex"`, "PUBLIC_KEY=$key", "bypass=always1", "Password: required", "password: must be 8 characters",
	"Authorization: Bearer <token>", "Authorization: Bearer $TOKEN", "a Bearer token", "密码长度至少8位", "密码：至少8位", "the password is incorrect", "mkdir -p build2024", "total_tokens: 123456789",
	"arn:aws:secretsmanager:eu-west-1:1:secret:prod/db-Ab12Cd", `eos_token = "<|endoftext|>"`, "token_type: Bearer", `["password","address1"]`, "password = await hash(input)", "token = self.tokens[i+1]",

	`"generate-password": "^1.7.0"`, `"hash-password": "2.1.0"`, "PublicKeyToken=" + random(16, hex), "cost_per_token: 0.0000025", `ErrNoPassword: "28000"`,
	"#define GL_DEPTH_PASS 0x0B96", "#define CLASS_SECRET_KEY 0x00000004UL", `#define WIFI_PASSWORD "‹password|kettles›"`, `PASS="\033[32mok"`,
	"f({accessToken:n||null,isOpen:!0})", "{keyToken:eD.token,userId:e2})", "{user:ann,password:‹password|$pw›}", "db.password=‹password|x7()Kq2z›",
	`kind = hidden ? "password" : "email"`, `{"hint":"why?","password":"‹password|kettles›"}`, "curl -u ann:password localhost:5000/a", "f(token=token)[0].id2",
	"user_token: UserAPIKeyAuth", "private_key: Ed448PrivateKey", "token: GraphValue | None", "password: SecretBytes\n", "const token = readASequenceOfBytes(\n",
	"JWT_SECRET=‹secret|MyJWTSecretKey›", "password: ‹password|My2SecretKey›", `token = "([a-z0-9]+)"`, `CONV_PW1: "conv.{layer}.pw1"`, "API_KEY=sk-$(openssl rand 9)",
	"[![a](https://a.test/badge.svg?token=AB12CD34EF)](https://a.test)", "[![a](https://a.test/b?token=‹token|$key›)](https://a.test)",
	`"LockToken": "$hex"`, `^(?P<secret>.+?)/v2/(.+)$`, "--secret=projects/a/secrets/b/versions/2", "sk-ssh-ed25519-cert-v01", "ATATT" + random(60, "ACGT"), `"password": "Passwort"`, `"passphrase": "Needed if the key is encrypted"`, "api_key: sk-1****c9ef",

	"SECRET_KEY = '‹api-key|]Zq7#{Xw2$Lp9k›'", "private_key = Ed448PrivateKey()", "token = get(rawJSON2, path)", "SecretKey: []byte{0xD9, 0x0C}",
	"DB_PASSWORD=‹password|k.R(:7;Zq~x,V3=B}›\nUSER=ann", "DB_PASSWORD=‹password|$pw›;USER=ann", "DB_PASSWORD=${PW_1:-$X9}", "DB_PASSWORD=cfg[K].get(PW)", "password: ‹password|%sQ7rT2xK9bWz4›\n",
	"| 密码 | ‹password|$pw› |\n", "git reset it\nconvert password to UTF-16LE\n",
	"| id | token |\n\n| user | password | note |\n|---|---|---|\n| ann | ‹password|$pw› | new |\n", "| password | 见备注 | 密码是‹password|abc12345›\n", "DB_PASSWORD=‹password|a(7Kq#z]P2x!W›", "password: ‹password|q[4Zr|8m{Tx9b›\n", `"forgotPassword": "Forgot it?"`, `"resetPassword": "‹password|$key›"`, "existingSecret: pg-auth-v2",
	"\n| server | password |\n|---|---|\n| ldap | Supported |\n| sql | varchar(64) |\n\n", "\nid,token\n1,COVID-19\n2,color-primary-500\n\n", `token: "0x` + random(40, hex) + `"`,

	// Records of a name and a value.
	`{"Name":"/shop/db-password","Type":"String","Value":"‹password|$pw›","By":"‹email|a@example.com›"}`, `{"Name":"/shop/a","Type":"SecureString","Value":"‹secret|$pw›"}`,
	`[{"value":"‹token|$key›","key":"API_TOKEN"},{"value":"$key","key":"TAG"}]`, `{"ParameterKey":"DBPassword","ParameterValue":"‹password|$pw›"}`,
	`{"db_password":{"sensitive":true,"value":"‹password|$pw›"}}`, `{"name":"db-password","owner":"‹email|a@example.com›","tags":{"a":"b"},"value":"‹password|$pw›"}`,
	"\n- name: DB_PASSWORD\n  note: for the cache\n  value: ‹password|$pw›\n- name: MODE\n", `[{"name":"token","in":"header"},{"name":"id","value":"$key"}]`,
	"\n- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db\n      key: password\n- name: BUILD\n  value: $hex\n",

	"INSERT INTO users (id, password, at) VALUES (1, '‹password|letmein›', now()),\n(2, '‹password|it''s-$pw›', 'May 4, 2026');",
	"insert into t (`name`, `api_key`) values ('a', '‹api-key|$key›')", "INSERT INTO users (name, password) VALUES ($1, $2)", "password: ‹password|;q.R(7,Zx~V3=B}›\n",

	// Drawn tables.
	"\n║ PORT │ 8080 ║\n║ SESSION_SECRET │ ‹secret|$key› ║\n\n", "\n│ DB_PASSWORD │ ‹password|sunshine› │\n\n", "\n│JWT_SECRET│‹secret|$hex›│\n\n",
	"\n┃ id ┃ password ┃\n┡━━━━╇━━━━━━━━━━┩\n│ 1 │ ‹password|$pw› │\n└────┴──────────┘\n\n", "\n│ NPM_TOKEN │ Encrypted │\n\n", "\n│ API_KEY │ The key to use │\n\n",
	"\n key | scope | value\n-----+-------+------\n api_secret | prod | ‹secret|$key›\n build | prod | $hex\n\n", "\n│ API_TOKEN │ 2026-03-04T10:20:30Z │\n\n",

	// Kubernetes.
	"\ndata:\n  dsn: ‹secret|$key›\n  pin: ‹secret|NDgyMQ==›\nkind: Secret\n---\n", `{"data":{"a.b":"‹secret|$key›","c":"‹secret|YQ==›"},"kind":"Secret"}` + "\n---\n",
	"\nkind: Secret\nmetadata:\n  name: a\ndata:\n  # new\n  a: '‹secret|$key›'\n  b: {{ .b }}\nzone: east\n---\nkind: ConfigMap\ndata:\n  mode: fast\n\n",
	"\n 8\tkind: Secret\n 9\tdata:\n10\t  a: ‹secret|$key›\n11\tzone: east\n---\n", "\n- kind: Secret\n- apiVersion: v1\n  data:\n    mode: fast\n  kind: ConfigMap\n",

	// Types, macros and names with numbers.
	"privateKey: Uint8Array\n", "let private_key = vec![0u8; 32];", "secret_key: [u8; 32],", "fn sign(private_key: &Ed25519KeyPair) {", "  token: oauth2Token,\n",
	"const apiKey = base64Decoded;", "password: Float32Array\n", "PrivateKey: *[64]byte", "  secretKey: sha512Salt,\n", "password: ‹password|Dragon64›\n",

	// Key blocks.
	"a\n‹private-key|$begin\n$line\n$line\nAb==\n$end›\nb", `{"k":"‹private-key|$begin\n$line\n$end›\n","n":1}`, "KEY=‹private-key|$begin $line $end›",
	`{"private_key":"‹private-key|$begin\n$line\n$end›\n"}`, "1\t‹private-key|$begin\n2\t$line\n3\tAb==\n4\t$end›", "+‹private-key|$begin\n+$line\n+$end›",
	"‹private-key|$begin\n$line\nMIIEvQ9IBAD›\n\nThe rest is cut.", `["$begin","‹private-key|$line›","‹private-key|Ab==›","‹private-key|$end›"]`,
	"tls.key: ‹private-key|" + base64.StdEncoding.EncodeToString([]byte(begin+"\n"+random(64, mixed))) + "›", base64.StdEncoding.EncodeToString([]byte("-----BEGIN CERTIFICATE-----\n")),
	`if strings.HasPrefix(s, "$begin") {`, "-----BEGIN CERTIFICATE-----\n$line\n-----END CERTIFICATE-----", "Private-Lines: 1\n‹private-key|$line›\n",

	// E-mail.
	"<‹email|Ann.Lee+x@mail.example.co.uk›>.", "邮箱‹email|$mobile@qq.com›谢谢", "mailto:‹email|a@example.org›?subject=x", "to=‹email|a%40example.com›&b", `\u003c‹email|a@example.com›\u003e`,
	"‹email|a@example.com›.Thanks", "‹email|sean.o'neil@example.ie›", "'‹email|a@example.ie›'", "ssh root@web.example.com", "ssh -i a.pem root@web.example.com", "scp a root@web.example.com:/srv", "scp a root@web.example.com:backup/", "root@10.0.0.1", "icon@3x.webp", "+@pytest.mark.skip",
	"y = x@w.weight", "getty@tty1.service", "actions/checkout@v4.1", "pkg@1.0.0-beta.rc", "@scope/name@latest",

	// Numbers.
	"拨打‹phone|$mobile›或‹phone|010-12345678›", "‹phone|+86 139 1234 5678›", "‹phone|+86$mobile›", "‹phone|(+86) $mobile›", "‹phone|0086-$mobile›", "电话‹phone|１３９１２３４５６７８›",
	"‹phone|$mobile› ‹phone|$mobile›/‹phone|$mobile›", "a,‹phone|$mobile›,b", "user_‹phone|$mobile›", `\u8bdd‹phone|$mobile›`, "‹phone|(0755) 8765 4321›", "Tel.‹phone|$mobile›",
	"‹phone|+1 (415) 555-0132›.", "‹phone|(415) 555-0132›", "‹phone|415.555.0132›", "‹phone|1-800-555-0132›", "‹phone|+44 (0)20 7946 0958›", "‹phone|+33 1 23 45 67 89›", "‹phone|+852 2123 4567›",
	"tel:‹phone|+14155550132›", "phone: ‹phone|4155550132›", "‹phone|+49 30 901820›", "‹phone|+81-3-1234-5678› 9 to 5",
	"号码‹resident-id|$resident›的", "‹resident-id|110105 19491231 002X›", "‹card|$card›", "‹card|4012 8888 8888 1881› 12/29", "‹card|2223-0031-2200-3222›", "‹card|3056 930902 5904›",
	"‹phone|+1‑415‑555‑0132›", "‹phone|07700 900123›", "总机‹phone|020-83331234-801›", "No.‹resident-id|$resident›", "共$mobile条", "邮箱‹email|ann＠example.com›",
	"110105194912310021", "4012888888881882", "order $card", "0.$mobile", "x = -$mobile", "17179869184", "size: $mobile", "$mobile bytes", "a$mobile", "$mobile0", "1700000000000",
	"2026-03-04 10:20:30 +0800", "+2026-03-04 10", "+1.4142135623", "192.168.100.200", "100 200 3000", "ISBN 978-7-111-54742-6", "550e8400-e29b-41d4-a716-446655440000", "mobile: 2026-03-04",
}
