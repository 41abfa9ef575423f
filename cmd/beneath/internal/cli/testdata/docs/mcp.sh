case $step in
'')
	# The page's own server file, in a clone that is one commit behind.
	(
		mkdir "$WORK/origin"
		cd "$WORK/origin"
		cp "$BLOCKS/1.json" .mcp.json
		put package.json '{}'
		put tools/srv.js 'require("./lib.js")'
		put tools/lib.js '// one'
		put lib/shared.js '// shared'
		commit
	)
	git clone -q "$WORK/origin" .
	put "$WORK/origin/tools/lib.js" '// two'
	commit "$WORK/origin"
	;;
*'mcp deny'*)
	# The administrator's file on the page must load too.
	cp "$BLOCKS/1.toml" "$WORK/managed.toml"
	beneath mcp policy | grep -q atlas
	;;
esac
export DOCS_TOKEN=token
