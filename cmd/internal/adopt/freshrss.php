<?php
// Lists, tries or moves a FreshRSS user's feeds for freshrss.go.
// FreshRSS stores URLs, names and logins escaped as HTML.

[, $root, $user, $action] = $argv;
require $root . '/cli/_cli.php';
$user = cliInitUser($user !== '' ? $user : FreshRSS_Context::systemConf()->default_user);
$feeds = FreshRSS_Factory::createFeedDao();
$plain = fn(string $html): string => htmlspecialchars_decode($html, ENT_QUOTES);

if ($action === 'list') {
	$list = [];
	foreach ($feeds->listFeeds() as $feed) {
		$curl = $feed->attributeArray('curl_params') ?? [];
		$list[] = [
			'id' => (string)$feed->id(),
			'url' => $plain($feed->url()),
			'title' => $plain($feed->name()),
			'category' => $plain($feed->category()?->name() ?? ''),
			'login' => $plain($feed->httpAuth()),
			'cookie' => $curl[CURLOPT_COOKIE] ?? '',
			'userAgent' => $curl[CURLOPT_USERAGENT] ?? '',
			'stays' => match (true) {
				$feed->mute() => 'it is muted',
				!in_array($feed->kind(), [FreshRSS_Feed::KIND_RSS, FreshRSS_Feed::KIND_RSS_FORCED], true) => 'it is not RSS or Atom',
				$feed->category()?->kind() === FreshRSS_Category::KIND_DYNAMIC_OPML => 'its category follows an OPML file, which would add it again',
				!empty($curl[CURLOPT_PROXY]) => 'it is fetched through a proxy',
				!empty($curl[CURLOPT_POST]) || !empty($curl[CURLOPT_HTTPHEADER]) => 'it is fetched with a request of its own',
				default => '',
			},
		];
	}
	echo json_encode(['userDir' => USERS_PATH . '/' . $user, 'feeds' => $list], JSON_INVALID_UTF8_SUBSTITUTE);
	exit;
}

foreach (json_decode(stream_get_contents(STDIN), true) as $move) {
	$feed = $feeds->searchById((int)$move['ID']);
	if ($feed === null || $plain($feed->url()) !== $move['From']) {
		continue;
	}
	$to = htmlspecialchars($move['To'], ENT_COMPAT);
	if ($action === 'move') {
		$feeds->updateFeed($feed->id(), ['url' => $to]) || fail('its database refused the change; see its log');
		continue;
	}
	try {
		$feed->_url($to);
		$feed->load(false, true);
		$feed->clearCache(); // the web server may be unable to replace a file of ours
	} catch (Exception $e) {
		fail($plain($e->getMessage()));
	}
}
